BUILD ?= build
VERSION := 0.1.0
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
LAYERS := base guest jit slicer api runner

SOURCES := $(wildcard $(LAYERS:%=%/*.c) $(LAYERS:%=%/*.S))
OBJECTS := $(SOURCES:%=$(BUILD)/obj/%.o)
ENGINE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DSUPERPIN_VERSION='"$(VERSION)"' -I. -Iapi/include
# libgcc_s comes ahead of libunwind, which would otherwise take over _Unwind_* from C++ tools.
ENGINE_LIBS := -Wl,--push-state,--no-as-needed -lgcc_s -Wl,--pop-state \
	-lZydis -lcapstone -lunwind-generic -lunwind -ldw -lelf
TOOLS := $(patsubst examples/%.c,$(BUILD)/lib/superpin/%.so,$(wildcard examples/*.c))

all: $(BUILD)/bin/superpin $(TOOLS)

$(BUILD)/obj/%.o: %
	@mkdir -p $(@D)
	$(CC) $(ENGINE_FLAGS) $(WARNINGS) $(CFLAGS) -fPIE -fvisibility=hidden -MMD -MP -c $< -o $@

# Bound at start-up: lazy binding would run the runner's ld.so inside signal handlers.
$(BUILD)/bin/superpin: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -pie -rdynamic -Wl,-z,now,-z,noexecstack $^ $(ENGINE_LIBS) -o $@

$(BUILD)/lib/superpin/%.so: examples/%.c $(wildcard api/include/*.h)
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) $(CFLAGS) -shared -fPIC -Iapi/include $< -o $@

clean:
	rm -rf $(BUILD)

.PHONY: all clean
-include $(OBJECTS:.o=.d)
