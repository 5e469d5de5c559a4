package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis"
)

// servers are private ones, for one run.
type servers []*localredis.Server

// startMasters starts one server, or a Cluster of several.
func (all *servers) startMasters(ctx context.Context, masters int) error {
	if masters == 1 {
		return all.start(ctx)
	}
	return all.startCluster(ctx, masters)
}

func (all *servers) start(ctx context.Context, args ...string) error {
	if localredis.Program() == "" {
		return errors.New("there is no redis-server or valkey-server on PATH")
	}
	server, err := localredis.Start(ctx, args...)
	if err == nil {
		*all = append(*all, server)
	}
	return err
}

// startCluster divides the slots equally among so many masters.
func (all *servers) startCluster(ctx context.Context, masters int) error {
	const slots = 16384
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var nodes []*redis.Client
	for i := range masters {
		if err := all.start(ctx, "--cluster-enabled", "yes"); err != nil {
			return err
		}
		addr := (*all)[i].Addr
		node := redis.NewClient(&redis.Options{Addr: addr})
		defer node.Close()
		host, port, err := net.SplitHostPort(addr)
		err = errors.Join(err, node.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1).Err())
		err = errors.Join(err, node.ClusterAddSlotsRange(ctx, i*slots/masters, (i+1)*slots/masters-1).Err())
		for _, earlier := range nodes {
			err = errors.Join(err, earlier.Do(ctx, "CLUSTER", "MEET", host, port, (*all)[i].BusPort).Err())
		}
		if err != nil {
			return err
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		for !strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") {
			if ctx.Err() != nil {
				return fmt.Errorf("form a Cluster: %w", ctx.Err())
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}

func (all *servers) addrs() (addrs []string) {
	for _, server := range *all {
		addrs = append(addrs, server.Addr)
	}
	return addrs
}

func (all *servers) close() (err error) {
	for _, server := range *all {
		err = errors.Join(err, server.Close())
	}
	return err
}
