// analyzer/cli/prompt.h: commands typed at a terminal.
#ifndef ERPROF_PROMPT_H
#define ERPROF_PROMPT_H

#include "analyzer/cli/session.h"

// Returns at `quit` or the end of input. Failed commands leave no status.
void run_prompt(struct session *session);

#endif
