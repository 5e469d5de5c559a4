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
