/* Suggests as you type. Tab takes the first word, Enter sends the message, and Ctrl-D ends.
 *
 *     cubbylm export desk.cubby -o cubby --target native
 *     cc -I cubby examples/suggest.c cubby/cubbylm.o -o suggest
 *     ./suggest cubby/model.cubby
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "cubbylm.h"

enum { WORDS = 3, LONGEST = 4096, END_OF_INPUT = 4, BACKSPACE = 8, DELETE = 127 };

static struct termios usual;

static void restore_terminal(void) { tcsetattr(STDIN_FILENO, TCSANOW, &usual); }

static void read_key_by_key(void) {
    if (tcgetattr(STDIN_FILENO, &usual) != 0) return;
    struct termios raw = usual;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    atexit(restore_terminal);
}

static void fail(const char *what) {
    perror(what);
    exit(1);
}

static int32_t checked(int32_t result) {
    if (result >= 0) return result;
    fprintf(stderr, "CubbyLM gave status %d; see cubbylm.h\n", (int)result);
    exit(1);
}

static void *allocated(int32_t size) {
    void *block = malloc((size_t)size + 1);
    if (!block) fail("malloc");
    return block;
}

static cubby_model *load(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) fail(path);
    int32_t size = checked((int32_t)ftell(file));
    void *bytes = allocated(size); /* kept for as long as the model is */
    rewind(file);
    size = (int32_t)fread(bytes, 1, (size_t)size, file);
    fclose(file);
    cubby_model *model = allocated(cubby_model_size());
    checked(cubby_model_open(model, cubby_model_size(), bytes, size));
    return model;
}

/* The words are dim, and the caret goes back to the draft's end. */
static void show(const char *draft, int size, const cubby_offer *offers, int count, char *text) {
    printf("\r\033[K%.*s\0337   \033[2m", size, draft);
    for (int at = 0; at < count; at++) printf(" %s", text + offers[at].offset);
    printf("\033[0m\0338");
    fflush(stdout);
}

int main(int count, char **arguments) {
    if (count != 2) return fputs("usage: suggest MODEL\n", stderr), 2;
    cubby_model *model = load(arguments[1]);
    int32_t room = checked(cubby_session_size(model));
    cubby_session *session = allocated(room);
    checked(cubby_session_open(session, room, model));
    read_key_by_key();

    static char draft[LONGEST], text[CUBBY_TEXT_ROOM];
    for (int32_t size = 0;;) {
        cubby_offer offers[WORDS];
        int32_t found =
            cubby_suggest(session, CUBBY_USER, draft, size, offers, WORDS, text, sizeof text);
        if (found != CUBBY_BAD_TEXT) /* as it is between the bytes of one character */
            show(draft, size, offers, checked(found), text);

        int key = getchar();
        if (key == EOF || key == END_OF_INPUT || key == usual.c_cc[VINTR]) return puts("\033[K"), 0;
        if (key == '\n') {
            cubby_session_add(session, CUBBY_USER, draft, size);
            puts("\033[K");
            size = 0;
        } else if (key == '\t' && found > 0 && offers->start + offers->size < LONGEST) {
            memcpy(draft + offers->start, text + offers->offset, (size_t)offers->size);
            size = (int32_t)(offers->start + offers->size);
            draft[size++] = ' ';
        } else if (key == DELETE || key == BACKSPACE) {
            while (size > 0 && (draft[--size] & 0xC0) == 0x80) continue;
        } else if (key >= ' ' && size < LONGEST) {
            draft[size++] = (char)key;
        }
    }
}
