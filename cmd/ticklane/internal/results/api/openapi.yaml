openapi: 3.1.0
info:
  title: ticklane
  version: "1"
  description: >-
    What `ticklane serve` answers for one group of one topic. Prices and sizes are
    exact decimal strings, counts are numbers, and times are RFC 3339 in UTC.
    Percent-encode a symbol or an ID in a path. A request waits 10 s for Redis at most.
    If the server has a read token, every route here needs that or the write token.
servers:
  - url: /
paths:
  /status:
    get:
      operationId: getStatus
      summary: The group's members, shards and lag
      description: The top-level `lag` also grows while the group is `paused`, when more members would not help.
      responses:
        "200": { description: The status, content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } } }
        default: { $ref: "#/components/responses/Error" }
  /quotes:
    get:
      operationId: listQuotes
      summary: The committed quotes, or a page of them
      description: Those of named symbols are read from Redis. All others come from the server's memory, and may be a moment old.
      parameters:
        - { name: symbol, in: query, description: Only these, schema: { type: array, items: { type: string } } }
        - { name: busiest, in: query, description: "Only so many, those with the most ticks first", schema: { $ref: "#/components/schemas/Limit" } }
        - { name: prefix, in: query, description: "Only the symbols that begin with this, in any letter case", schema: { type: string } }
        - { name: contains, in: query, description: "Only the symbols that have this in them, in any letter case", schema: { type: string } }
        - { name: sort, in: query, description: "All but symbol put the highest first. A change or a fall counts in percent", schema: { type: string, enum: [symbol, ticks, volume, change, fall], default: symbol } }
        - { name: limit, in: query, description: All unless given, schema: { $ref: "#/components/schemas/Limit" } }
        - { $ref: "#/components/parameters/Cursor" }
      responses:
        "200": { description: The quotes, headers: { Link: { $ref: "#/components/headers/Link" } }, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Quote" } } } } }
        default: { $ref: "#/components/responses/Error" }
  /quotes/{symbol}:
    get:
      operationId: getQuote
      summary: One symbol's quote
      parameters: [{ $ref: "#/components/parameters/Symbol" }]
      responses:
        "200": { description: The quote, content: { application/json: { schema: { $ref: "#/components/schemas/Quote" } } } }
        default: { $ref: "#/components/responses/Error" }
  /candles/{symbol}:
    get:
      operationId: listCandles
      summary: A symbol's candles, oldest first
      parameters:
        - { $ref: "#/components/parameters/Symbol" }
        - { name: interval, in: query, description: A multiple of a stored interval such as 5s or 15m or 1w or 1mo, schema: { type: string, default: 1m } }
        - { name: since, in: query, description: Only those that start at or after this, schema: { type: string, format: date-time } }
        - { name: until, in: query, description: Only those that start before this, schema: { type: string, format: date-time } }
        - { name: latest, in: query, description: Only the last so many of them, schema: { $ref: "#/components/schemas/Limit" } }
      responses:
        "200": { description: The candles, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Candle" } } } } }
        default: { $ref: "#/components/responses/Error" }
  /alerts:
    get:
      operationId: listAllRules
      summary: A page of the rules that are in effect, by symbol and ID
      parameters: [{ $ref: "#/components/parameters/Owner" }, { $ref: "#/components/parameters/Limit" }, { $ref: "#/components/parameters/Cursor" }]
      responses:
        "200": { $ref: "#/components/responses/Rules" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: loadRules
      summary: Add or replace many rules
      description: The body has one rule a line, and at most 1 GiB. After an error, the first `added` rules are stored.
      security: [{ token: [] }]
      parameters: [{ $ref: "#/components/parameters/SkipUnchanged" }]
      requestBody: { required: true, content: { application/x-ndjson: { schema: { $ref: "#/components/schemas/Rule" } } } }
      responses:
        "202": { description: All are stored, content: { application/json: { schema: { $ref: "#/components/schemas/Loaded" } } } }
        default: { description: As for the other routes, content: { application/json: { schema: { $ref: "#/components/schemas/Loaded" } } } }
    delete:
      operationId: deleteOwnerRules
      summary: Remove all of an owner's rules
      security: [{ token: [] }]
      parameters: [{ name: owner, in: query, required: true, schema: { type: string } }]
      responses:
        "202": { $ref: "#/components/responses/Removal" }
        default: { $ref: "#/components/responses/Error" }
  /alerts/{symbol}:
    get:
      operationId: listRules
      summary: A page of a symbol's rules that are in effect, by ID
      parameters:
        - { $ref: "#/components/parameters/Symbol" }
        - { $ref: "#/components/parameters/Limit" }
        - { $ref: "#/components/parameters/Cursor" }
        - { $ref: "#/components/parameters/Owner" }
      responses:
        "200": { $ref: "#/components/responses/Rules" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteSymbolRules
      summary: Remove all of a symbol's rules, or all that an owner has of it
      security: [{ token: [] }]
      parameters: [{ $ref: "#/components/parameters/Symbol" }, { $ref: "#/components/parameters/Owner" }]
      responses:
        "202": { $ref: "#/components/responses/Removal" }
        default: { $ref: "#/components/responses/Error" }
  /alerts/{symbol}/{id}:
    get:
      operationId: getRule
      summary: One rule, if it is in effect
      parameters: [{ $ref: "#/components/parameters/Symbol" }, { $ref: "#/components/parameters/ID" }]
      responses:
        "200": { description: The rule, content: { application/json: { schema: { $ref: "#/components/schemas/Rule" } } } }
        default: { $ref: "#/components/responses/Error" }
    put:
      operationId: putRule
      summary: Add or replace a rule
      description: >-
        The rule travels with its symbol's ticks. It takes effect once a member has handled
        those before it, and fires on none of them. After a 503 it may or may not be stored.
      security: [{ token: [] }]
      parameters: [{ $ref: "#/components/parameters/Symbol" }, { $ref: "#/components/parameters/ID" }, { $ref: "#/components/parameters/SkipUnchanged" }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Rule" }
            example: { when: above, price: "10000", meta: { user: 42 } }
      responses:
        "202": { description: It is stored, content: { application/json: { schema: { $ref: "#/components/schemas/Rule" } } } }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteRule
      summary: Remove a rule, if the symbol has it by then
      security: [{ token: [] }]
      parameters: [{ $ref: "#/components/parameters/Symbol" }, { $ref: "#/components/parameters/ID" }]
      responses:
        "202":
          description: The removal is stored
          content:
            application/json:
              schema: { type: object, required: [symbol, id], properties: { symbol: { type: string }, id: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /fired:
    get:
      operationId: listFired
      summary: A page of alerts, the latest to fire first
      description: They are those that the topic retains, or an owner's of the last week, with at least the latest 100 of each rule.
      parameters:
        - { $ref: "#/components/parameters/Owner" }
        - { $ref: "#/components/parameters/Limit" }
        - { $ref: "#/components/parameters/Cursor" }
        - { name: since, in: query, description: Only those that fired at or after this, schema: { type: string, format: date-time } }
      responses:
        "200": { description: The alerts, headers: { Link: { $ref: "#/components/headers/Link" } }, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Alert" } } } } }
        default: { $ref: "#/components/responses/Error" }
  /dead:
    get:
      operationId: listDead
      summary: The first or the latest dead letters, without their content
      parameters:
        - { $ref: "#/components/parameters/Limit" }
        - { name: latest, in: query, description: "So many of those that failed last, the latest first", schema: { $ref: "#/components/schemas/Limit" } }
      responses:
        "200": { description: The letters, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/DeadLetter" } } } } }
        default: { $ref: "#/components/responses/Error" }
  /dead/{id}:
    delete:
      operationId: dropDead
      summary: Delete a dead letter, and let any key that it holds go on
      security: [{ token: [] }]
      parameters: [{ $ref: "#/components/parameters/ID" }]
      responses:
        "202": { $ref: "#/components/responses/Remedy" }
        default: { $ref: "#/components/responses/Error" }
  /dead/{id}/retry:
    post:
      operationId: retryDead
      summary: Give a dead letter a fresh set of attempts
      security: [{ token: [] }]
      parameters: [{ $ref: "#/components/parameters/ID" }]
      responses:
        "202": { $ref: "#/components/responses/Remedy" }
        default: { $ref: "#/components/responses/Error" }
  /events:
    get:
      operationId: streamEvents
      summary: Quotes, closed candles and alerts as they happen
      description: >-
        The events are named quote, candle and alert, and their data are a Quote, a Candle and an Alert.
        The stream begins with the present quotes. A client that comes back, to any server, with the last ID that it
        has had misses and repeats no candle or alert. If some are no longer retained, it first gets an event named gap,
        with the fields `of` and `error`. An ID also comes by itself at the start and every 5 s.
        A slow client gets fewer quotes. It is dropped if it reads nothing for 10 s or is 250,000 events behind.
        A server takes 10,000 clients, with a million symbols in all.
      parameters:
        - { name: symbol, in: query, description: "Only these, up to 1,000", schema: { type: array, items: { type: string } } }
        - { name: of, in: query, description: The kinds of events, schema: { type: string, default: "quotes,candles,alerts" } }
        - { name: owner, in: query, description: "Of the alerts, only this owner's", schema: { type: string } }
        - { name: Last-Event-ID, in: header, description: "Where to resume. A single dot is before all that is retained", schema: { type: string } }
        - { name: last_event_id, in: query, description: The same for a client that can send no header, schema: { type: string } }
      responses:
        "200": { description: The events, content: { text/event-stream: { schema: { type: string } } } }
        default: { $ref: "#/components/responses/Error" }
security: [{}, { readToken: [] }, { readTokenInQuery: [] }, { token: [] }]
components:
  securitySchemes:
    readToken: { type: http, scheme: bearer, description: The server's TICKLANE_READ_TOKEN }
    readTokenInQuery: { type: apiKey, in: query, name: access_token, description: "The read token, for a client that can send no header" }
    token: { type: http, scheme: bearer, description: The server's TICKLANE_WRITE_TOKEN }
  parameters:
    Symbol:
      name: symbol
      in: path
      required: true
      description: At most 1,024 bytes of UTF-8. Beyond ASCII that is fewer characters than maxLength allows.
      schema: { type: string, maxLength: 1024 }
    ID:
      name: id
      in: path
      required: true
      description: At most 256 bytes of UTF-8. Beyond ASCII that is fewer characters than maxLength allows.
      schema: { type: string, maxLength: 256 }
    Limit: { name: limit, in: query, description: 100 unless given, schema: { $ref: "#/components/schemas/Limit" } }
    Owner: { name: owner, in: query, description: Only this owner's. It cannot be empty, schema: { type: string } }
    Cursor: { name: cursor, in: query, description: What the page before gave as `next` or in its Link, schema: { type: string } }
    SkipUnchanged:
      name: skip_unchanged
      in: query
      description: A duration of up to 168h. An unchanged rule that is in effect, or has fired within that, is passed over.
      schema: { type: string, example: 24h }
  headers:
    Link: { description: 'The next page, if there is one, as `<?cursor=...>; rel="next"`', schema: { type: string } }
  responses:
    Rules:
      description: The page. The last one has no `next`.
      content:
        application/json:
          schema:
            type: object
            required: [rules]
            properties:
              rules: { type: array, items: { $ref: "#/components/schemas/Rule" } }
              next: { type: string }
    Remedy:
      description: A running member takes it up
      content:
        application/json:
          schema: { type: object, required: [id], properties: { id: { type: string } } }
    Removal:
      description: The removal is stored
      content:
        application/json:
          schema:
            type: object
            required: [complete]
            properties:
              symbol: { type: string }
              owner: { type: string }
              removed: { type: integer, description: How many rules the owner had }
              complete: { type: boolean, description: "False if the group is behind and stands still, so that it may yet take in more of the owner's" }
    Error:
      description: >-
        400 a bad parameter or rule; 401 a missing or wrong token; 403 writing is off, or a foreign
        host name on loopback; 404 no such topic, group, symbol or dead letter; 409 the symbol has too many rules, or the topic needs `ticklane upgrade`;
        413 a body over 64 KiB; 503 Redis did not answer, or the server has 256 requests in flight or too many clients.
      content:
        application/json:
          schema: { type: object, required: [error], properties: { error: { type: string } } }
  schemas:
    Limit: { type: integer, minimum: 1, maximum: 100000 }
    Figures:
      type: object
      required: [lag, lag_seconds, handled, pending, parked, dead, held, evicted, duplicates, lost, conflicts, refused, rate, length]
      properties:
        lag: { type: integer, description: "Records that are unread, pending or parked" }
        lag_seconds: { type: number, description: "The age of the oldest of them, also if that is running or held" }
        handled: { type: integer }
        pending: { type: integer, description: Entries that competing consumers have yet to acknowledge }
        parked: { type: integer, description: Records that wait behind a failing or slow one of their key }
        dead: { type: integer }
        held: { type: integer, description: Keys that wait for a dead letter }
        evicted: { type: integer, description: Dead letters that made room for newer ones }
        duplicates: { type: integer }
        lost: { type: integer, description: Records that were removed before they were handled }
        conflicts: { type: integer, description: Keys that a competing consumer handled again }
        refused: { type: integer, description: Commits of a former owner }
        timers: { type: integer, description: "Timers that wait, due or not" }
        timers_overdue_seconds: { type: number, description: How long the oldest timer has been due }
        halted: { type: string, description: Why reading has stopped until someone mends it }
        waiting: { type: string, description: Why reading has stopped for now }
        stalled: { type: string, description: Why records wait and none is committed }
        rate: { type: number, description: "Records that arrived a second, over the last five. A group's includes plain entries that have yet to reach a shard" }
        length: { type: integer, description: Records that are retained }
    Status:
      allOf: [{ $ref: "#/components/schemas/Figures" }]
      type: object
      required: [mode, topic, group, paused, publishers_paused, skew, members, shards, groups, servers]
      properties:
        mode: { type: string, enum: [ordered, competing] }
        topic: { type: string }
        group: { type: string }
        problems: { type: array, description: "All that is known to be wrong, in sentences, the gravest first", items: { type: string } }
        zone: { type: string, description: That of the group's trading days }
        writable: { type: boolean, description: Whether the server has a write token }
        paused: { type: boolean }
        publishers_paused: { type: boolean }
        silence_seconds: { type: number, description: "The time since last_published, or else since the topic was created" }
        last_published:
          type: string
          format: date-time
          description: When a record last reached the topic, on Redis's clock. Timers and rules do not count. Absent if none is known
        reshard:
          type: object
          description: Present until the group has crossed to the topic's new shards
          properties: { from: { type: integer }, to: { type: integer }, copied: { type: integer, description: The old shards that the group has finished. } }
        skew: { type: number, description: "The busiest shard's load over the mean, or 0 if there is too little to tell" }
        members:
          type: array
          items:
            type: object
            properties:
              name: { type: string }
              live: { type: boolean }
              shards: { type: integer }
              handled: { type: integer, description: "This and the next two are a competing consumer's" }
              pending: { type: integer }
              oldest_seconds: { type: number }
        shards: { type: array, items: { $ref: "#/components/schemas/Shard" } }
        router: { $ref: "#/components/schemas/Shard" }
        outboxes:
          type: array
          description: What the group has emitted to other topics and has yet to publish
          items:
            type: object
            properties: { topic: { type: string }, lag: { type: integer }, lag_seconds: { type: number }, waiting: { type: string } }
        groups:
          type: array
          items:
            type: object
            properties:
              group: { type: string }
              mode: { type: string }
              live_members: { type: integer }
              lag: { type: integer }
              lag_seconds: { type: number }
              paused: { type: boolean }
        plain_stream:
          type: object
          properties:
            length: { type: integer }
            bytes: { type: integer, description: "Its memory as Redis estimates that, or 0" }
            trimmed: { type: string, enum: [by the retention, once handled, never] }
        holders:
          type: array
          description: Readers for which Redis keeps records, though they do not run or they stop the group
          items:
            type: object
            properties:
              kind: { type: string, enum: [group, notifier, Redis group] }
              name: { type: string }
              of: { type: string, description: "What it reads, in words" }
              lag_seconds: { type: number }
              fix: { type: string, description: "The command that deletes it, quoted for a shell" }
        servers:
          type: array
          description: The masters that answer INFO
          items:
            type: object
            properties:
              addr: { type: string, description: On a Cluster }
              memory: { type: integer, description: Bytes }
              max_memory: { type: integer, description: "Bytes, or 0 for no limit" }
              eviction_policy: { type: string }
    Shard:
      allOf: [{ $ref: "#/components/schemas/Figures" }]
      type: object
      required: [shard, owner, epoch]
      properties:
        shard: { type: integer, description: -1 for the router }
        owner: { type: string, description: "A member's name, or empty" }
        epoch: { type: integer }
        note: { type: string, description: Why it is behind }
        hot_keys:
          type: array
          description: Of a hot shard, with their shares of its latest records
          items: { type: object, properties: { key: { type: string }, share: { type: number } } }
    Quote:
      type: object
      required: [symbol, time, last, change, change_pct, prev_close, open, high, low, volume, vwap, ticks, upticks, downticks, out_of_order, late]
      properties:
        symbol: { type: string }
        time: { type: string, format: date-time }
        last: { type: string }
        change: { type: string, description: "Against prev_close, or open on a first day" }
        change_pct: { type: [string, "null"] }
        prev_close: { type: [string, "null"] }
        open: { type: string, description: From here to vwap they cover the trading day }
        high: { type: string }
        low: { type: string }
        volume: { type: string }
        vwap: { type: [string, "null"] }
        ticks: { type: integer, description: The counts run from the group's start }
        upticks: { type: integer }
        downticks: { type: integer }
        out_of_order: { type: integer }
        late: { type: integer }
    Candle:
      type: object
      required: [symbol, start, interval, open, high, low, close, volume, vwap, ticks, closed]
      properties:
        symbol: { type: string }
        start: { type: string, format: date-time }
        interval: { type: string }
        open: { type: string }
        high: { type: string }
        low: { type: string }
        close: { type: string }
        volume: { type: string }
        vwap: { type: [string, "null"] }
        ticks: { type: integer }
        closed: { type: boolean }
        revision: { type: integer, description: "Only in an event. It counts from 1, and rises when a late tick changes the candle" }
    Rule:
      type: object
      description: A rule that `moves` has a percent, and any other a price. A request may give them as numbers.
      required: [when]
      additionalProperties: false
      properties:
        id: { type: string }
        symbol: { type: string }
        when: { type: string, enum: [above, below, crosses, moves] }
        price: { type: [string, number, "null"] }
        percent: { type: [string, number, "null"] }
        meta: { description: "Any JSON of up to 4 KiB, which each alert carries" }
        owner: { type: string, maxLength: 256 }
        expires: { type: string, description: "A time in any spelling that a tick's may have, or `day` for the session's end. Without a zone it is in the group's" }
        cooldown: { type: [string, number], description: "A duration such as 5m, or seconds. Only for crosses and moves" }
    Loaded: { type: object, properties: { added: { type: integer }, error: { type: string } } }
    Alert:
      type: object
      required: [event_id, id, symbol, when, level, price, time, meta]
      properties:
        event_id: { type: string }
        id: { type: string, description: The rule's }
        symbol: { type: string }
        when: { type: string }
        level: { type: string, description: The rule's price or percent }
        price: { type: string, description: The tick's }
        time: { type: string, format: date-time, description: The tick's }
        meta: {}
        owner: { type: string }
        fired_at: { type: string, format: date-time }
        price_before: { type: string, description: That of the tick before }
        tick_event_id: { type: string, description: The tick's own event_id }
    DeadLetter:
      type: object
      required: [id, shard, key, held, attempts, failed, reason]
      properties:
        id: { type: string }
        shard: { type: integer, description: -1 for a plain entry }
        key: { type: string }
        symbol: { type: string, description: "The key, or else a plain entry's field of that name" }
        created: { type: string, format: date-time, description: When it reached Redis }
        held: { type: boolean, description: Whether its key waits for it }
        attempts: { type: integer }
        failed: { type: string, format: date-time }
        reason: { type: string }
