// Package integration holds the black-box tests, which run on servers that they
// start themselves:
//
//   - library puts package shard through the faults of Redis and the network.
//   - binary runs the built command as separate processes, and has the
//     benchmarks of takeover, handover and idling.
//   - chaos strikes a fleet with a seeded schedule of faults.
//
// These variables change a run:
//
//	TICKLANE_TEST_SERVER  the server program, by name or path
//	TICKLANE_TEST_IMAGE   a container image, for the tests that need no more than an address
//	TICKLANE_TEST_DATA    a folder of real tick files
//	TICKLANE_TEST_STRICT  fail, rather than skip, a test that lacks something
package integration
