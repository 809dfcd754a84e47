/* CubbyLM for C. These functions are also the exports of cubbylm.wasm.
 *
 * Memory   The library allocates nothing and keeps no state. A model, a session and a profile are
 *          each a block of yours, of any alignment: ask its size, open it, and free it when you
 *          are done. An open block must not move. In WebAssembly, take blocks from `__heap_base`
 *          on and grow the exported `memory`; the module imports nothing.
 * Text     UTF-8 with its size in bytes. It needs no final zero.
 * Results  A negative result is a status, and then no model, session or profile has changed
 *          (but a block that failed to open is closed). Every field of a struct is an int64_t
 *          below 2^53, aligned as usual.
 * Threads  Any number may share a model. A session is for one at a time, and so is teaching a
 *          profile.
 */
#ifndef CUBBYLM_H
#define CUBBYLM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cubby_model cubby_model;
typedef struct cubby_session cubby_session;
typedef struct cubby_profile cubby_profile;

enum cubby_status {
    CUBBY_OK = 0,
    CUBBY_NOT_A_MODEL = -1,
    CUBBY_CUT_OFF = -2,
    CUBBY_DAMAGED = -3,
    CUBBY_TOO_NEW = -4,      /* the file needs a newer CubbyLM */
    CUBBY_TOO_OLD = -5,      /* `cubbylm export` converts it */
    CUBBY_NOT_FOR_TEXT = -6, /* it was trained in an LLM's tokenizer */
    CUBBY_NO_ROOM = -7,      /* a block or a buffer is too small */
    CUBBY_BAD_TEXT = -8,     /* it is not UTF-8 */
    CUBBY_BAD_ARGUMENT = -9, /* a null pointer, a number out of range, or another model's profile */
    CUBBY_NOT_OPEN = -10     /* the block was never opened, is of another kind, or has moved */
};

enum cubby_role {
    CUBBY_NEXT = -1, /* whose turn it is; outside a conversation, the user */
    CUBBY_USER = 0,
    CUBBY_ASSISTANT = 1,
    CUBBY_SYSTEM = 2,
    CUBBY_TOOL = 3
};

#define CUBBY_CERTAIN 4294967296.0 /* a chance is out of this */
#define CUBBY_CONFIDENCE 800000    /* in millionths: the default of Python's `complete` */
#define CUBBY_MOST_OFFERS 100
#define CUBBY_TEXT_ROOM 66560 /* bytes that the text of any call's offers fits in */
#define CUBBY_MOST_LETTERS 4096
#define CUBBY_END_OF_MESSAGE 0x110000
#define CUBBY_LONGEST_DOCUMENT 2000000 /* bytes that a profile learns at once */
#define CUBBY_LONGEST_PHRASE 1000      /* bytes that it blocks or approves */

/* Accepting an offer keeps the draft's first `start` bytes, and appends the offer's text. */
typedef struct {
    int64_t offset, size; /* of its text, in the buffer that you gave; a zero byte follows it */
    int64_t start;
    int64_t chance;
} cubby_offer;

typedef struct {
    int64_t code; /* a Unicode code point, or CUBBY_END_OF_MESSAGE */
    int64_t chance;
} cubby_letter;

/* The text's surprise in bits is halvings + log2(total / votes). Fewer for a byte fit better. */
typedef struct {
    int64_t bytes; /* with one for the text's end */
    int64_t tokens, votes, total, halvings;
} cubby_fit;

/* ---- Models ---- */

int32_t cubby_model_size(void);

/* Check a model file's bytes. They are not copied: keep them, unchanged, while it is in use. */
int32_t cubby_model_open(cubby_model *model, int32_t size, const void *file, int32_t file_size);

/* How many token ids it has. */
int32_t cubby_model_tokens(const cubby_model *model);

/* ---- Sessions: one conversation, and the draft of its next message ---- */

int32_t cubby_session_size(const cubby_model *model);

int32_t cubby_session_open(cubby_session *session, int32_t size, const cubby_model *model);

/* Append a finished message. */
int32_t cubby_session_add(cubby_session *session, int32_t role, const char *text, int32_t size);

/* Start a new conversation, and wipe the old one. A profile stays attached. */
int32_t cubby_session_reset(cubby_session *session);

/* Draw on a profile from now on, or on none if it is null. Attach it again if you reopen it. */
int32_t cubby_session_attach(cubby_session *session, const cubby_profile *profile);

/* Up to `count` whole words for the draft's end, the likeliest first. Returns how many.
 * A final space asks for the next word. Give the whole draft at each key. */
int32_t cubby_suggest(cubby_session *session, int32_t role, const char *draft, int32_t size,
                      cubby_offer *offers, int32_t count, char *text, int32_t room);

/* Ghost text: the rest of the phrase, if it is right with that confidence. Returns 1, or 0 with
 * an empty offer. */
int32_t cubby_complete(cubby_session *session, int32_t role, const char *draft, int32_t size,
                       int32_t confidence, cubby_offer *ghost, char *text, int32_t room);

/* Up to `count` next characters, the likeliest first. Returns how many. */
int32_t cubby_letters(cubby_session *session, int32_t role, const char *draft, int32_t size,
                      cubby_letter *letters, int32_t count);

/* Every token's votes to follow the draft's finished words. Returns how many tokens there are,
 * which `count` must reach. A token's probability is its share of the sum. */
int32_t cubby_votes(cubby_session *session, int32_t role, const char *draft, int32_t size,
                    int64_t *votes, int32_t count);

/* How well a text fits the training text. The session only lends its memory: neither its
 * conversation nor its profile counts. */
int32_t cubby_score(cubby_session *session, int32_t role, const char *text, int32_t size,
                    cubby_fit *fit);

/* ---- Profiles: what one typist has taught ----
 *
 * Each call that teaches writes a record, and returns its size; or 0 if there was nothing to
 * learn. Store the records end to end, and open them to load the profile, with any model. A record
 * is UTF-8, its last byte is 8, and no other byte is. The byte 7 stands where text was withheld.
 * To forget, drop records or put a 7 in place of some of their words, and open the rest.
 */

/* A record of this many bytes of text, in this many messages, fits in this much room. */
#define CUBBY_RECORD_ROOM(bytes, messages) ((bytes) + 2 * (messages) + 16)

/* For this many bytes of records, which may be none. */
int32_t cubby_profile_size(const cubby_model *model, int32_t records_size);

/* The records are read, and not kept. */
int32_t cubby_profile_open(cubby_profile *profile, int32_t size, const cubby_model *model,
                           const char *records, int32_t records_size);

/* Ask after opening or teaching. Returns 0 while everything fits. Otherwise the profile still
 * works but has lost something, and this is the size of the block to open its records in next. */
int32_t cubby_profile_wants(const cubby_profile *profile);

/* Learn prose, without its identifiers and secrets. A new word is offered once two documents
 * hold it. */
int32_t cubby_learn(cubby_profile *profile, int32_t role, const char *text, int32_t size,
                    char *record, int32_t room);

/* Learn `count` messages, whose texts lie end to end. Number each conversation, from 1 to
 * 2^30 - 1: what one alone holds is not offered, in however many parts it is learned. */
int32_t cubby_learn_chat(cubby_profile *profile, int32_t conversation, const int32_t *roles,
                         const int32_t *sizes, int32_t count, const char *texts, int32_t size,
                         char *record, int32_t room);

/* Never offer this word or phrase. Its record begins with the byte 5. */
int32_t cubby_block(cubby_profile *profile, const char *text, int32_t size, char *record,
                    int32_t room);

/* Offer this phrase whole, once its first words are typed. Its record begins with the byte 6. */
int32_t cubby_approve(cubby_profile *profile, const char *text, int32_t size, char *record,
                      int32_t room);

#ifdef __cplusplus
}
#endif
#endif
