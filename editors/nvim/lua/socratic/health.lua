-- `:checkhealth socratic`.
local client = require("socratic.client")

local M = {}

local DOCTOR_TIMEOUT_MS = 30000

---@param program string
local function report_doctor(program)
  vim.health.start("socratic doctor")
  local options = { text = true, env = vim.lsp.config.socratic.cmd_env }
  local doctor = vim.system({ program, "doctor" }, options):wait(DOCTOR_TIMEOUT_MS)
  local report = vim.trim((doctor.stdout or "") .. (doctor.stderr or ""))
  if doctor.code == 0 then
    vim.health.ok("Nothing is wrong.\n" .. report)
  else
    vim.health.error("Something needs fixing.\n" .. report)
  end
end

function M.check()
  vim.health.start("socratic")
  local fault, program = client.fault(), client.program()
  if fault then
    vim.health.error(fault, "Put socratic on the PATH, or give its path as in :help socratic-config")
    return
  end
  local running = client.running()
  if running then
    vim.health.ok("Connected to socratic " .. vim.tbl_get(running, "server_info", "version"))
  else
    vim.health.info(
      "Not connected. The server starts with the first file, and its errors go to " .. vim.lsp.log.get_filename()
    )
  end
  if program then
    vim.health.ok("The program is " .. vim.fn.exepath(program))
    report_doctor(program)
  end
end

return M
