-- Carries out the server's commands, and shows what they lead to.
local client = require("socratic.client")
local log = require("socratic.log")
local ui = require("socratic.ui")

local M = {}

--- The run whose log has been asked for. The document that comes back is followed, and not opened.
---@type string?
local awaited_log

---@param command string
---@param argument any
---@param after? fun(succeeded: boolean)
function M.execute(command, argument, after)
  client.request("workspace/executeCommand", { command = command, arguments = { argument } }, function(done)
    if done and type(done.notice) == "string" then
      ui.notice(done.notice)
    end
    if after then
      after(done ~= nil)
    end
  end)
end

--- Takes an action, and first asks for its text if it wants some and has none.
---@param action socratic.Action
---@param text? string
function M.take(action, text)
  local prompt = action.prompt
  if type(prompt) == "table" and not text then
    return ui.ask(prompt.prompt .. (prompt.optional and " (optional)" or ""), function(typed)
      M.take(action, typed)
    end)
  end
  awaited_log = action.kind == "log" and action.run or nil
  M.execute("socratic.act", vim.tbl_extend("force", action, { text = text ~= "" and text or nil }), function()
    awaited_log = nil
  end)
end

--- Goes to what a run is waiting for.
---@param run socratic.Run
---@param after? fun(succeeded: boolean)
function M.go_to(run, after)
  M.execute("socratic.next", { root = run.root, run = run.name }, after)
end

---@param window integer
---@return boolean
local function can_show_files(window)
  return vim.fn.win_gettype(window) == "" and not vim.wo[window].winfixbuf
end

---@param params lsp.ShowDocumentParams
---@param server vim.lsp.Client
---@return boolean
function M.show(params, server)
  if awaited_log then
    log.open(awaited_log, vim.uri_to_fname(params.uri))
    return true
  end
  if not can_show_files(vim.api.nvim_get_current_win()) then
    local window = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(can_show_files)
    vim.api.nvim_set_current_win(window or vim.api.nvim_open_win(0, false, { split = "above", win = -1 }))
  end
  local location = { uri = params.uri, range = params.selection }
  return vim.lsp.util.show_document(location, server.offset_encoding, { reuse_win = true, focus = true })
end

return M
