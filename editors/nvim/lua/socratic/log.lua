-- Windows that follow a run's log file.
local M = {}

local HEIGHT = 12
local TIME_AND_STEP = [[^\d\S* \d\S*\( \[\S*\]\)\?]]

--- By buffer. `shown` counts bytes.
---@type table<integer, { path: string, shown: integer }>
local followed = {}

--- The whole lines that a file has after an offset.
---@param path string
---@param offset integer
---@return string
local function read_from(path, offset)
  local file = io.open(path, "rb")
  if not file then
    return ""
  end
  file:seek("set", offset)
  local text = file:read("*a")
  file:close()
  return text:match("^.*\n") or ""
end

--- Appends what is new. A window scrolls along only while its cursor is on the last line.
function M.catch_up()
  for buffer, log in pairs(followed) do
    local text = read_from(log.path, log.shown)
    if text ~= "" then
      local last = vim.api.nvim_buf_line_count(buffer)
      vim.bo[buffer].modifiable = true
      vim.api.nvim_buf_set_lines(buffer, log.shown == 0 and 0 or last, -1, false, vim.split(text:sub(1, -2), "\n"))
      vim.bo[buffer].modifiable = false
      log.shown = log.shown + #text
      for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
        if vim.api.nvim_win_get_cursor(window)[1] == last then
          vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
        end
      end
    end
  end
end

--- Opens a window at the bottom, and leaves the cursor where it is.
---@param run string
---@param path string
function M.open(run, path)
  for buffer, log in pairs(followed) do
    if log.path == path then
      vim.api.nvim_buf_delete(buffer, { force = true })
    end
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, ("socratic://%d/%s.log"):format(buffer, run))
  vim.bo[buffer].bufhidden = "wipe"
  followed[buffer] = { path = path, shown = 0 }
  vim.api.nvim_create_autocmd("BufUnload", {
    buffer = buffer,
    callback = function()
      followed[buffer] = nil
    end,
  })
  local window = vim.api.nvim_open_win(buffer, false, { split = "below", win = -1, height = HEIGHT, style = "minimal" })
  vim.wo[window].winfixbuf = true
  vim.wo[window].winfixheight = true
  vim.bo[buffer].filetype = "socraticlog"
  vim.api.nvim_win_call(window, function()
    vim.fn.matchadd("Comment", TIME_AND_STEP)
  end)
  M.catch_up()
end

return M
