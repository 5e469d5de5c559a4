rule_files: [alerts.yaml]
tests:
  - name: a healthy group is quiet
    interval: 1m
    input_series:
      - { series: 'ticklane_redis_up{topic="t",group="g",instance="a"}', values: 1x40 }
      - { series: 'ticklane_redis_up{topic="t",group="g",instance="b"}', values: 0x40 }
      - { series: 'ticklane_members{topic="t",group="g"}', values: 2x40 }
      - { series: 'ticklane_lag_seconds{topic="t",group="g"}', values: 0x38 99 0 }
      - { series: 'ticklane_group_lost_total{topic="t",group="g"}', values: 7x40 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 39m, exp_samples: [] }
  - name: each trouble fires once, however many processes report it
    interval: 1m
    input_series:
      - { series: 'ticklane_lag_seconds{topic="t",group="g",instance="a"}', values: 0+60x40 }
      - { series: 'ticklane_lag_seconds{topic="t",group="g",instance="b"}', values: 0+60x40 }
      - { series: 'ticklane_members{topic="t",group="g"}', values: 0x40 }
      - { series: 'ticklane_redis_up{topic="t",group="g"}', values: 0x40 }
      - { series: 'ticklane_halted{topic="t",group="g"}', values: 1x40 }
      - { series: 'ticklane_group_lost_total{topic="t",group="g"}', values: 0+1x40 }
      - { series: 'ticklane_held_keys{topic="t",group="g"}', values: 1x40 }
      - { series: 'ticklane_dead_letters{topic="t",group="g"}', values: 1x40 }
      - { series: 'ticklane_refused_commits_total{topic="t",group="g"}', values: 0+2x40 }
      - { series: 'ticklane_paused{topic="t",group="g"}', values: 0x40 }
      - { series: 'ticklane_publishers_paused{topic="t",group="g"}', values: 1x40 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 39m, exp_samples: [{ labels: "{}", value: 9 }] }
  - name: silence is noticed
    interval: 1m
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing",alertname="TicklaneSilent"})', eval_time: 5m, exp_samples: [{ labels: "{}", value: 1 }] }
  - name: a silent feed fires once for its topic, until a record comes
    interval: 1m
    input_series:
      - { series: 'ticklane_silence_seconds{topic="t",group="g"}', values: 0+60x9 0 }
      - { series: 'ticklane_silence_seconds{topic="t",group="h"}', values: 0+60x9 0 }
      - { series: 'ticklane_silence_seconds{topic="busy",group="g"}', values: 1x10 }
      - { series: 'ticklane_silence_seconds{topic="t/g/alerts",group="desk"}', values: 0+60x10 }
    alert_rule_test:
      - { alertname: TicklaneFeedSilent, eval_time: 3m, exp_alerts: [] }
      - alertname: TicklaneFeedSilent
        eval_time: 4m
        exp_alerts:
          - exp_labels: { topic: t, severity: page }
            exp_annotations: { summary: Nothing has been published to the topic for minutes. Check its producers. }
      - { alertname: TicklaneFeedSilent, eval_time: 10m, exp_alerts: [] }
  - name: the line for a market's hours leaves out nights and weekends # time starts on a Thursday
    interval: 1h
    input_series:
      - { series: 'ticklane_silence_seconds{topic="t",group="g"}', values: 99x60 }
    promql_expr_test:
      - expr: &hours max by (topic) (ticklane_silence_seconds) > 60 and on () (hour() >= 2 < 9 and day_of_week() >= 1 <= 5)
        eval_time: 2h
        exp_samples: [{ labels: '{topic="t"}', value: 99 }]
      - { expr: *hours, eval_time: 1h, exp_samples: [] }
      - { expr: *hours, eval_time: 9h, exp_samples: [] }
      - { expr: *hours, eval_time: 50h, exp_samples: [] }
