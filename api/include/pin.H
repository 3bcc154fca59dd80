/* The C++ layer over pin.h. */
#ifndef PIN_CXX_H
#define PIN_CXX_H

#include "pin.h"

#endif
