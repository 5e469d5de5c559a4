// Package integration holds the black-box tests, which run on servers that they
// start themselves. They need a real server, a Unix system, and go on PATH.
//
//   - library puts package shard through the faults of Redis and the network.
//   - binary runs the built command as separate processes. With -bench . it
//     measures takeover, handover and idling.
//   - programs kills and reshards five ordinary programs with timers, batches and EmitTo.
//   - format carries on from a checked-in snapshot of each stored format.
//   - upgrade migrates what the binary of each release has stored. It needs bash and the git
//     history, and calls .ci/build-release, which takes some minutes once and then is cached.
//   - docs runs the programs and command lines of README.md and docs/, and those of the last release's.
//     A new block needs an entry in its table trials. It needs bash, curl, jq, redis-cli and the git history.
//   - chaos strikes a fleet with a seeded schedule of faults. A new fault is one line in
//     chaos/faults_test.go. A member that ends by itself fails the run.
//
// # Tools
//
// Elsewhere in the module, the test of the live page needs chromium, that of the alert rules promtool,
// and that of the SQL sink sqlite3. The programs in examples need npm ci there, and Python with redis-py.
//
// # Variables
//
//   - TICKLANE_TEST_SERVER is the server program, by name or path.
//   - TICKLANE_TEST_IMAGE is a container image to run in its place, for the tests that need
//     no more than an address. This has never been tried.
//   - TICKLANE_TEST_DATA is a folder of vendors' tick files, which are not in the repository.
//   - TICKLANE_TEST_STRICT makes a test that lacks something fail rather than skip. .ci/run sets it.
//
// # Flags
//
//   - -chaos.seed N chooses the schedule. -chaos.long goes on for at least 500 faults and
//     50 million records for each job, divided among the three deployments.
//   - -soak.for TIME and -soak.memory SIZE set how long binary's soak runs, and on how small a server.
//     -memory.entries N sets how many large entries its member gets under a cap.
//   - -upgrade.kills N sets how often each upgrade is killed. 0 kills it at each of its requests.
//   - -sim.seed N and -sim.seeds N choose the first seed and how many to run, in shard/internal/sim
//     and in coordinator. In the former, -sim.trace logs every fault and request.
//   - Property tests use rapid with a fixed seed. -rapid.seed 0 draws a random one, and
//     -rapid.checks N tries more cases.
//   - A fuzz target runs only its seed inputs unless it is named, as in
//     go test ./shard/internal/wire -run FuzzFrame -fuzz FuzzFrame -fuzztime 1m.
package integration
