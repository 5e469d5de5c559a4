# Prometheus alert rules. Every process of a group reports the same gauges, hence max.
# Checked with: promtool test rules alerts_test.yaml
groups:
  - name: ticklane
    rules:
      - alert: TicklaneBehind
        expr: max by (topic, group) (ticklane_lag_seconds) > 30
        for: 2m
        labels: { severity: page }
        annotations: { summary: The oldest unfinished record is over 30 s old. Run ticklane status. }
      - alert: TicklaneNoMembers # only serve is left to tell of this
        expr: max by (topic, group) (ticklane_members) == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: The group has no live member. }
      - alert: TicklaneSilent
        expr: absent(ticklane_redis_up)
        for: 2m
        labels: { severity: page }
        annotations: { summary: No ticklane process is being scraped. }
      # A closed market is silent too. To keep to its hours, here 02:00 to 09:00 UTC on
      # Monday to Friday, add this line to the expression:
      #   and on () (hour() >= 2 < 9 and day_of_week() >= 1 <= 5)
      - alert: TicklaneFeedSilent # a notifier's topic has only the alerts that fire
        expr: |
          max by (topic) (ticklane_silence_seconds{topic!~".+/.+/alerts"}) > 60
        for: 2m
        labels: { severity: page }
        annotations: { summary: Nothing has been published to the topic for minutes. Check its producers. }
      - alert: TicklaneRedisAway
        expr: max by (topic, group) (ticklane_redis_up) == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: No process can read the group from Redis. Run ticklane doctor. }
      - alert: TicklaneHalted
        expr: max by (topic, group) (ticklane_halted) == 1
        labels: { severity: page }
        annotations: { summary: A shard has stopped until someone mends it. Run ticklane status. }
      - alert: TicklaneStalled
        expr: max by (topic, group) (ticklane_stalled - ticklane_paused - ticklane_halted) == 1
        for: 1m
        labels: { severity: page }
        annotations: { summary: Records wait and none is committed. Run ticklane status. }
      - alert: TicklaneRecordsLost
        expr: max by (topic, group) (increase(ticklane_group_lost_total[10m])) > 0
        labels: { severity: page }
        annotations: { summary: Records were removed before they were handled. }
      - alert: TicklaneKeysHeld
        expr: max by (topic, group) (ticklane_held_keys) > 0
        for: 5m
        labels: { severity: page }
        annotations: { summary: Keys wait behind dead letters. Run ticklane dead list. }
      - alert: TicklaneDeadLetters
        expr: max by (topic, group) (ticklane_dead_letters) > 0
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: There are dead letters. Run ticklane dead list. }
      - alert: TicklaneLeasesFlapping
        expr: max by (topic, group) (increase(ticklane_refused_commits_total[10m])) > 10
        labels: { severity: ticket }
        annotations: { summary: Members keep losing their leases. Give them more CPU or a longer --lease. }
      - alert: TicklaneLeftPaused
        expr: max by (topic, group) (ticklane_paused + ticklane_publishers_paused) > 0
        for: 30m
        labels: { severity: ticket }
        annotations: { summary: The group or the publishers have been paused for 30 minutes. }
