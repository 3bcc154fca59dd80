/* A flame graph, as an SVG file that needs no script or other file. */
#ifndef STACKPROF_FLAME_H
#define STACKPROF_FLAME_H

#include <pin.h>

/* Each frame of a stack's key ends with this, outermost first. It sorts below any character of a
 * name, so the stacks that share their outer frames are neighbours in a list of totals. */
#define FRAME_END '\n'

void flame_write(FILE *svg, const char *title, const SP_TOTAL *stacks, size_t count);

#endif
