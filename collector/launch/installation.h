// collector/launch/installation.h: finding erprof's other files, wherever it is
// installed.
#ifndef ERPROF_INSTALLATION_H
#define ERPROF_INSTALLATION_H

// The real path of the first PLACE + `name` that exists, or NULL. A relative
// place starts at the directory of this program. NULL ends `places`.
char *installation_find(const char *const *places, const char *name);

#endif
