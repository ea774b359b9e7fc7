# Selene's standard library for this plugin.
base: lua51
globals:
  vim:
    any: true
