-- The subcommands that start a run, named as on the command line.
local actions = require("socratic.actions")
local client = require("socratic.client")
local ui = require("socratic.ui")

local M = {}

M.MODES = { "review", "ideate", "tradeoff", "premortem" }

--- The current file if it is in a project, or else the working directory.
---@return string
local function here()
  return client.is_file(0) and client.project(0) and vim.api.nvim_buf_get_name(0) or vim.fn.getcwd()
end

--- The folder from which the server reads the names of files.
---@return string
local function root()
  local function is_marker(name)
    return name == ".socratic" or name == ".git"
  end
  return vim.fs.root(here(), is_marker) or vim.fn.getcwd()
end

---@param workflow string
---@param ticket string
---@param more? table
local function start(workflow, ticket, more)
  local request = { workflow = workflow, ticket = ticket, uri = vim.uri_from_fname(here()) }
  actions.execute("socratic.start", vim.tbl_extend("error", request, more or {}))
end

---@param call socratic.Call
---@return string
local function lines_of(call)
  return call.range > 0 and table.concat(vim.api.nvim_buf_get_lines(0, call.line1 - 1, call.line2, false), "\n") or ""
end

--- Finds the named files, or else the current one, from the project's root. `stem` is the first one's bare name.
---@param names string[]
---@param use fun(files: string[], stem: string)
local function with_files(names, use)
  if #names == 0 and not client.is_file(0) then
    return ui.refuse("Open a file first.")
  end
  local files = {} ---@type string[]
  for _, name in ipairs(#names > 0 and names or { vim.api.nvim_buf_get_name(0) }) do
    local path = vim.fs.abspath(name)
    local file = vim.fn.filereadable(path) == 1 and vim.fs.relpath(root(), path)
    if not file then
      return ui.refuse(("There is no file %s in this project."):format(name))
    end
    table.insert(files, file)
  end
  use(files, vim.fn.fnamemodify(files[1], ":t:r"))
end

---@param workflow string
---@param question string
---@return socratic.Subcommand
local function from_words(workflow, question)
  local function send(ticket)
    if ticket ~= "" then
      start(workflow, ticket)
    end
  end
  return function(words, call)
    local ticket = vim.trim(words .. "\n\n" .. lines_of(call))
    if ticket ~= "" then
      send(ticket)
    elseif client.connect() then
      ui.ask(question, send)
    end
  end
end

---@type table<string, socratic.Subcommand>
M.subcommands = { start = from_words("socratic", "Ticket"), interview = from_words("interview", "Idea") }

function M.subcommands.review(_, call)
  with_files(vim.list_slice(call.fargs, 2), function(files, stem)
    start("dialogue", "review " .. stem, { documents = files })
  end)
end

function M.subcommands.dialectic(words, call)
  local mode = "review"
  if vim.list_contains(M.MODES, call.fargs[2]) then
    mode, words = call.fargs[2], table.concat(call.fargs, " ", 3)
  end
  if words ~= "" and call.range == 0 then
    return start("dialectic", words, { mode = mode })
  end
  with_files({}, function(files, stem)
    local more = call.range > 0 and { mode = mode, selection = { files[1], lines_of(call) } }
    start("dialectic", words ~= "" and words or mode .. " " .. stem, more or { mode = mode, files = files })
  end)
end

function M.subcommands.run(_, call)
  with_files({ call.fargs[2] }, function(files, stem)
    start("tasks", stem .. " run", { plan = files[1] })
  end)
end

function M.subcommands.planning(_, call)
  with_files({ call.fargs[2] }, function(files, stem)
    start("planning", stem .. " issues", { spec = files[1] })
  end)
end

function M.subcommands.building(words, call)
  local issues = vim.list_slice(call.fargs, 2)
  if words:find("^#?%d[#%d%s]*$") then
    return start("building", "build issue" .. issues[1]:match("%d+"), { issues = issues })
  end
  with_files(issues, function(files, stem)
    start("building", "build " .. stem, { issues = files })
  end)
end

return M
