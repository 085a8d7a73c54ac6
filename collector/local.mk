include collector/preload/local.mk
include collector/tracers/local.mk
include collector/api/local.mk
include collector/cli/local.mk
include collector/ring/local.mk
