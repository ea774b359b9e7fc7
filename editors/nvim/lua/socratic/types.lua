---@meta
-- The shapes of docs/protocol.md.

---@class socratic.Action
---@field root string
---@field run string
---@field kind string
---@field subject string
---@field digest string
---@field title string
---@field prompt? { prompt: string, optional: boolean }
---@field at? lsp.Location
---@field text? string

---@class socratic.Item
---@field code string
---@field severity "error"|"warning"|"information"
---@field message string
---@field file string Relative to the run's root.
---@field line integer From 1.
---@field column integer From 1, in characters.

---@class socratic.Run
---@field name string
---@field workflow string
---@field status string
---@field running boolean
---@field finished boolean
---@field root string
---@field file string
---@field uri string
---@field pending socratic.Item[]
---@field actions socratic.Action[]

---@class socratic.Start
---@field command string
---@field title string
---@field help string
---@field input socratic.StartInput
---@field choice? { prompt: string, options: { value: string, description: string }[] }

---@class socratic.StartInput
---@field kind "text"|"files"|"text-or-file"|"issues"
---@field prompt? { label: string, question: string, placeholder?: string }

---@class socratic.Invocation
---@field command string
---@field choice? string
---@field text string
---@field selection? string
---@field files? string[]
---@field current? string The file that the user is in.
---@field folder string Where relative paths start.
