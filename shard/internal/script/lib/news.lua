-- Ends the blocked reads of a slot's members, which then look at what has changed.
local function tell(news) redis.call('XADD', news, 'MAXLEN', 1, '*', 'news', '') end
