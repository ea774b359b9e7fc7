-- The runs' questions, gates and findings as a quickfix list that keeps itself current.
local runs = require("socratic.runs")

local M = {}

local TYPES = { error = "E", warning = "W", information = "I" }

---@param run socratic.Run
---@param item socratic.Item
---@return vim.quickfix.entry
local function entry(run, item)
  local position = { line = item.line - 1, character = item.column - 1 }
  local uri = vim.uri_from_fname(vim.fs.joinpath(run.root, item.file))
  local place =
    vim.lsp.util.locations_to_items({ { uri = uri, range = { start = position, ["end"] = position } } }, "utf-32")[1]
  local text = ("%s: %s"):format(item.code, item.message)
  return { filename = place.filename, lnum = place.lnum, col = place.col, type = TYPES[item.severity], text = text }
end

---@param name string?
---@return vim.quickfix.entry[]
local function entries(name)
  local all = {}
  for _, run in ipairs(name and runs.named(runs.known, name) or runs.known) do
    for _, item in ipairs(run.pending) do
      table.insert(all, entry(run, item))
    end
  end
  return all
end

---@param name string? One run, or else all.
function M.open(name)
  vim.fn.setqflist({}, " ", { title = "socratic", items = entries(name) })
  local id = vim.fn.getqflist({ id = 0 }).id
  vim.api.nvim_create_autocmd("User", {
    group = vim.api.nvim_create_augroup("socratic.quickfix", {}),
    pattern = "SocraticRunsChanged",
    callback = function()
      local list = vim.fn.getqflist({ id = id, idx = 0 })
      if list.id == 0 then
        return true
      end
      vim.fn.setqflist({}, "r", { id = id, items = entries(name), idx = math.max(list.idx, 1) })
    end,
  })
  vim.cmd("botright copen")
end

return M
