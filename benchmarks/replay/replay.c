/* Make the calls that parity.py lists on standard input, and print a line for each. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cubbylm.h"

enum { ROOM = 1 << 22, MOST_MESSAGES = 1024 };

static char line[2 * ROOM], texts[ROOM], records[ROOM], found[CUBBY_TEXT_ROOM];
static int32_t roles[MOST_MESSAGES], sizes[MOST_MESSAGES], stored;
static cubby_offer offers[CUBBY_MOST_OFFERS];
static cubby_letter letters[CUBBY_MOST_LETTERS];
static int64_t votes[1 << 16];
static cubby_model *model;
static cubby_session *session;
static cubby_profile *profile;

static int32_t checked(int32_t result) {
    if (result < 0) fprintf(stderr, "status %d from %s\n", result, line), exit(1);
    return result;
}

static void print_text(const char *text, int64_t size) {
    printf(" x");
    while (size--) printf("%02x", *text++ & 0xFF);
}

static void print_offers(int32_t count) {
    for (cubby_offer *offer = offers; offer < offers + count; offer++) {
        print_text(found + offer->offset, offer->size);
        printf(" %" PRId64 " %" PRId64, offer->start, offer->chance);
    }
}

static void print_digest(const int64_t *numbers, uint32_t count) {
    uint32_t digest = 0;
    for (uint32_t at = 0; at < 2 * count; at++)
        digest += (uint32_t)(numbers[at / 2] >> at % 2 * 32) * (2 * at + 1);
    printf(" %u %u", count, digest);
}

static void print_score(int32_t role, int32_t size) {
    cubby_fit fit;
    checked(cubby_score(session, role, texts, size, &fit));
    double bits = (double)fit.halvings + log2((double)fit.total / (double)fit.votes);
    printf(" %" PRId64 " %" PRId64 " %.6f", fit.bytes, fit.tokens, bits);
}

static void load(int32_t size) {
    for (; size; size = checked(cubby_profile_wants(profile))) {
        profile = realloc(profile, (size_t)size);
        checked(cubby_profile_open(profile, size, model, records, stored));
    }
    checked(cubby_session_attach(session, profile));
}

static void keep(int32_t size) {
    print_text(records + stored, checked(size));
    stored += size;
    load(cubby_profile_wants(profile));
}

static int digit(char hex) { return hex <= '9' ? hex - '0' : hex - 'a' + 10; }

int main(int _, char **arguments) {
    FILE *file = fopen(arguments[1], "rb");
    fseek(file, 0, SEEK_END);
    size_t file_size = (size_t)ftell(file);
    char *bytes = malloc(file_size);
    rewind(file);
    file_size = fread(bytes, 1, file_size, file);
    model = malloc((size_t)cubby_model_size());
    checked(cubby_model_open(model, cubby_model_size(), bytes, (int32_t)file_size));
    session = malloc((size_t)cubby_session_size(model));
    checked(cubby_session_open(session, cubby_session_size(model), model));

    while (fgets(line, sizeof line, stdin)) {
        char *call = strtok(line, " \n"), *word;
        int32_t number = atoi(strtok(NULL, " \n")), count = 0, size = 0;
        for (; (word = strtok(NULL, " \n")); count++) {
            roles[count] = atoi(word);
            word = strtok(NULL, " \n") + 1;
            sizes[count] = (int32_t)strlen(word) / 2;
            for (; *word; word += 2) texts[size++] = (char)(16 * digit(word[0]) + digit(word[1]));
        }
        int32_t role = roles[0], room = ROOM - stored;
        char *record = records + stored;
        printf("%s", call);
#define ON(name) if (strcmp(call, name) == 0)
        ON("reset") checked(cubby_session_reset(session));
        ON("detach") checked(cubby_session_attach(session, NULL));
        ON("load") load(cubby_profile_size(model, stored = number));
        ON("add") checked(cubby_session_add(session, role, texts, size));
        ON("learn") keep(cubby_learn(profile, role, texts, size, record, room));
        ON("chat") keep(cubby_learn_chat(profile, number, roles, sizes, count, texts, size, record, room));
        ON("block") keep(cubby_block(profile, texts, size, record, room));
        ON("approve") keep(cubby_approve(profile, texts, size, record, room));
        ON("suggest") print_offers(checked(cubby_suggest(session, role, texts, size, offers, number, found, sizeof found)));
        ON("complete") print_offers(checked(cubby_complete(session, role, texts, size, number, offers, found, sizeof found)));
        ON("letters") print_digest(&letters->code, 2 * checked(cubby_letters(session, role, texts, size, letters, CUBBY_MOST_LETTERS)));
        ON("votes") print_digest(votes, checked(cubby_votes(session, role, texts, size, votes, 1 << 16)));
        ON("score") print_score(role, size);
        putchar('\n');
    }
}
