-- The last key is a task's progress, and the last argument a receipt. The task
-- must have that commit, or a later one under the same token.
local token, number = string.match(ARGV[#ARGV], '(.*):(%d+)')
local holder, commits = string.match(redis.call('HGET', KEYS[#KEYS], 'commit') or '', '(.*):(%d+)')
if holder ~= token or tonumber(commits) < tonumber(number) then return {'rewound'} end
