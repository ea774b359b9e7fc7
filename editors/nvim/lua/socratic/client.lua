-- The one connection to the daemon, which serves every buffer and project.
local display = require("socratic.display")
local ui = require("socratic.ui")

local M = {}

local LARGEST_FILE = 4 * 1024 * 1024
local START_TIMEOUT_MS = 10000

local plugin_root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h")
local has_warned = false

--- `socratic setup nvim` records where the binary is.
---@return string
function M.default_program()
  local record = vim.fs.joinpath(plugin_root, "program")
  return vim.fn.filereadable(record) == 1 and vim.fn.readfile(record)[1] or "socratic"
end

---@return vim.lsp.Config
local function config()
  return assert(vim.lsp.config.socratic, "lsp/socratic.lua is not on the runtime path")
end

--- Nil if the user has configured a function instead.
---@return string?
function M.program()
  local cmd = config().cmd
  return type(cmd) == "table" and cmd[1] or nil
end

--- Why the server cannot be started, if it cannot.
---@return string?
function M.fault()
  local program = M.program()
  if program and vim.fn.executable(program) == 0 then
    return ("Cannot find `%s`. See :help socratic-install"):format(program)
  end
end

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  return vim.bo[buffer].buftype == ""
    and name ~= ""
    and not name:find("^%a[%w+.-]*://")
    and vim.fn.isdirectory(name) == 0
end

--- The project of a buffer, or of the working directory.
---@param source integer|string
---@return string?
function M.project(source)
  return vim.fs.root(source, ".git") or vim.fs.root(source, ".socratic")
end

---@return vim.lsp.Client?
function M.running()
  return vim.iter(vim.lsp.get_clients({ name = "socratic" })):find(function(client)
    return not client:is_stopped()
  end)
end

---@param client vim.lsp.Client
---@param project string?
local function add_folder(client, project)
  client.workspace_folders = client.workspace_folders or {}
  local folder = project and { uri = vim.uri_from_fname(project), name = project }
  local function is_same(known)
    return folder and known.uri == folder.uri
  end
  if folder and not vim.iter(client.workspace_folders):any(is_same) then
    table.insert(client.workspace_folders, folder)
    client:notify("workspace/didChangeWorkspaceFolders", { event = { added = { folder }, removed = {} } })
  end
end

---@param project string?
---@param options vim.lsp.start.Opts
local function start(project, options)
  local started = vim.tbl_extend("force", vim.deepcopy(config()), { root_dir = project })
  vim.lsp.start(started, vim.tbl_extend("force", options, { reuse_client = started.reuse_client }))
end

--- Attaches a buffer if it holds a text file.
---@param buffer integer
function M.attach(buffer)
  if not vim.api.nvim_buf_is_loaded(buffer) or not M.is_file(buffer) or vim.bo[buffer].binary then
    return
  end
  if vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer)) > LARGEST_FILE then
    return
  end
  local fault = M.fault()
  if not fault then
    start(M.project(buffer), { bufnr = buffer })
  elseif not has_warned then
    has_warned = true
    ui.notice(fault, vim.log.levels.WARN)
  end
end

--- Attaches what is open already. With nothing open, the working directory may still have runs to show.
function M.attach_all()
  vim.iter(vim.api.nvim_list_bufs()):each(M.attach)
  local project = vim.fs.root(vim.fn.getcwd(), ".socratic")
  if project and not M.fault() then
    start(project, { attach = false })
  end
end

--- Starts the server if need be, for a command of the user's. Says why if it cannot.
---@return vim.lsp.Client?
function M.connect()
  local project = M.project(vim.fn.getcwd())
  if not M.running() and not M.fault() then
    start(project, { attach = false })
    M.attach_all()
    vim.wait(START_TIMEOUT_MS, function()
      return M.running() ~= nil
    end, 10)
  end
  local client = M.running()
  if client then
    add_folder(client, project)
  else
    ui.refuse(M.fault() or "The socratic server did not start. See :checkhealth socratic")
  end
  return client
end

--- Sends a request for a command of the user's. A refusal is shown, and gives `use` nil.
---@param method string
---@param params table
---@param use fun(result: any)
function M.request(method, params, use)
  local client = M.connect()
  if not client then
    return use(nil)
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request(method, params, function(refusal, result)
    if refusal then
      ui.refuse(refusal.message)
    end
    use(result)
  end)
end

-- Not `on_attach`, which a user's own would replace.
vim.api.nvim_create_autocmd("LspAttach", {
  group = vim.api.nvim_create_augroup("socratic.client", {}),
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == "socratic" then
      add_folder(client, M.project(event.buf))
      display.prepare(client, event.buf)
    end
  end,
})

return M
