/* The ioctls of a terminal, on one of the program's own. */
#include "guest.h"

#include <pty.h>

int main(void)
{
    int controller, terminal;
    struct termios settings;
    struct winsize size = {.ws_row = 24, .ws_col = 80}, found;
    if (openpty(&controller, &terminal, NULL, NULL, &size))
        unsupported("no pseudo-terminals");
    work();
    EXPECT(tcgetattr(terminal, &settings) == 0 && (settings.c_lflag & ECHO));
    cfmakeraw(&settings);
    EXPECT(tcsetattr(terminal, TCSANOW, &settings) == 0);
    EXPECT(ioctl(terminal, TIOCGWINSZ, &found) == 0 && found.ws_col == 80);
    work();
    char key;
    EXPECT(write(controller, "k", 1) == 1 && read(terminal, &key, 1) == 1 && key == 'k');
    EXPECT(!isatty(STDIN_FILENO));
}
