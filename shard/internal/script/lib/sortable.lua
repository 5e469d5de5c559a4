-- Spells an ID with 20 digits for each number, so that IDs compare as text.
local function sortable(id)
  local major, minor = string.match(id, '(%d+)-(%d+)')
  return string.rep('0', 20 - #major) .. major .. '-' .. string.rep('0', 20 - #minor) .. minor
end
