// analyzer/export/assets.h: source files that embed-text builds in.
#ifndef ERPROF_EXPORT_ASSETS_H
#define ERPROF_EXPORT_ASSETS_H

extern const char svg_style[], svg_script[];
extern const char page_markup[], page_style[], page_script[];

#endif
