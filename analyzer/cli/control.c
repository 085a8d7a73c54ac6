// Small commands that need their own row of the table, or the session.
#include "config.h"

#include "analyzer/cli/session.h"
#include "analyzer/query/selection.h"
#include "common/base/progress_line.h"

struct error *control_select(struct session *session,
			     const struct command *command, char **args)
{
	return query_select(session->analysis.query, command->variant, args[0]);
}

struct error *control_help(UNUSED struct session *session,
			   UNUSED const struct command *command,
			   UNUSED char **args)
{
	progress_line_hide();
	print_help(stdout);
	return NULL;
}

struct error *control_version(UNUSED struct session *session,
			      UNUSED const struct command *command,
			      UNUSED char **args)
{
	progress_line_hide();
	puts("analyze (" PACKAGE_NAME ") " PACKAGE_VERSION);
	return NULL;
}

struct error *control_quit(struct session *session,
			   UNUSED const struct command *command,
			   UNUSED char **args)
{
	session->has_quit = true;
	return NULL;
}
