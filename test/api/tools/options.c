/* Prints its options. */
#include "expect.h"

static BOOL add_name(const char *text, VOID *names)
{
    strncat(names, text, 8);
    return *text != '?';
}

int main(int argc, char **argv)
{
    static char names[64];
    const char *text = "plain";
    BOOL flag = FALSE;
    UINT64 count = 5, size = 64, parsed;
    UINT32 choice = 1;
    SP_Describe("Prints its options.");
    SP_OptionString("text", &text, "some text");
    SP_OptionFlag("flag", &flag, "a flag");
    SP_OptionCount("count", &count, "a count");
    SP_OptionSize("size", &size, "a size");
    SP_OptionChoice("choice", "red|green|blue", &choice, "a colour");
    SP_AddOption(&(SP_OPTION){"name", "NAME", NULL, "a name", TRUE, add_name, names});
    EXPECT(!PIN_Init(argc, argv));
    EXPECT(SP_ParseCount("2K", &parsed) && parsed == 2000 && !SP_ParseCount("2x", &parsed));
    EXPECT(SP_ParseSize("2K", &parsed) && parsed == 2048);
    EXPECT(strstr(SP_OptionSummary(), "-size SIZE"));
    SP_Warn("%s %d %" PRIu64 " %" PRIu64 " %u [%s] %d", text, flag, count, size, choice, names,
            SP_OptionGiven("count"));
    PIN_StartProgram();
}
