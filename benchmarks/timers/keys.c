/* Type each line of standard input, as keys.mjs does. Prints the seconds, and a sum of the offers. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cubbylm.h"

enum { ROOM = 1 << 25, OFFERS = 3 };

static char file[ROOM], lines[ROOM], text[CUBBY_TEXT_ROOM], record[1 << 16];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(void) {
    int32_t file_size = (int32_t)fread(file, 1, ROOM, fopen("model.cubby", "rb"));
    fread(lines, 1, ROOM - 1, stdin);
    cubby_model *model = malloc(cubby_model_size());
    if (cubby_model_open(model, cubby_model_size(), file, file_size)) return 1;
    cubby_session *session = malloc(cubby_session_size(model));
    cubby_profile *profile = malloc(cubby_profile_size(model, 0));
    cubby_session_open(session, cubby_session_size(model), model);
    cubby_profile_open(profile, cubby_profile_size(model, 0), model, NULL, 0);
    cubby_session_attach(session, profile);

    double seconds = 0;
    long long sum = 0;
    cubby_offer offers[OFFERS];
    for (char *line = strtok(lines, "\n"); line; line = strtok(NULL, "\n")) {
        int32_t size = (int32_t)strlen(line);
        double began = now();
        for (int32_t end = 0; end < size; end++) {
            if ((line[end] & 0xC0) == 0x80) continue; /* inside a character */
            if (cubby_suggest(session, CUBBY_NEXT, line, end, offers, OFFERS, text, sizeof text) > 0)
                sum += offers->chance;
            sum += cubby_complete(session, CUBBY_NEXT, line, end, CUBBY_CONFIDENCE, offers, text,
                                  sizeof text);
        }
        seconds += now() - began;
        cubby_learn(profile, CUBBY_NEXT, line, size, record, sizeof record);
    }
    printf("%f %lld\n", seconds, sum);
}
