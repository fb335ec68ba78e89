/* microarray: clusters of co-expressed genes, and sequence motifs. See microarray(3).
 *
 *     cc example.c $(microarray config --cflags --libs)
 *
 * Inputs stay yours and are never changed. Each call fills a result that you pass in; what the
 * result points to is the library's, and lives until you free it. A failed call leaves the result
 * zeroed, and freeing a zeroed result does nothing. No call prints or ends the process, and any
 * thread may make any call.
 *
 * `options` is NULL or "" for the defaults, or else settings such as "k=5 restarts=20 standardize=false".
 * Names, values and defaults are those of the commands: see `microarray cluster kmeans --help`.
 */
#ifndef MICROARRAY_H
#define MICROARRAY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    MA_OK = 0,
    MA_BAD_INPUT = 1,  /* the data cannot be used */
    MA_BAD_OPTION = 2, /* an unknown option, a wrong value or a NULL argument */
    MA_TOO_LARGE = 3,  /* past a stated limit, or out of memory */
    MA_NO_PYTHON = 4,  /* the library could not start */
    MA_FAILED = 5      /* anything else */
} ma_status;

/* Row after row, with NAN in a missing cell. Values are clustered as given: take logs first. */
typedef struct {
    const double *values;
    size_t rows, columns;
} ma_table;

/* DNA, RNA or protein, each ending in '\0' */
typedef struct {
    const char *const *texts;
    size_t count;
} ma_sequences;

typedef struct {
    size_t rows, columns, k;
    const int32_t *labels;     /* for each row: its cluster from 0, or -1 if it is unassigned */
    const double *centers;     /* k by columns */
    const double *fit;         /* for each row: at most 1, or NAN if it is unassigned */
    const double *memberships; /* rows by k for the mixture models, else NULL */
    size_t merges;             /* hierarchical only: the tree, over the rows whose label is not -1, */
    const double *linkage;     /* as `merges` rows of (node, node, height, size), in SciPy's layout */
    const char *model;         /* the covariance model that model-based chose, else "" */
    const char *notes;         /* what a user should know, a line each */
    size_t score_count;        /* see ma_score */
    const char *const *score_names;
    const double *scores;
    void *owner; /* private */
} ma_clustering;

typedef struct {
    size_t sequence;   /* its index, from 0 */
    size_t start, end; /* from 1, inclusive, on the sequence as given */
    double score;      /* log2 odds */
    char strand;       /* '+' or '-' */
} ma_site;

typedef struct {
    const char *consensus;
    size_t width;
    const double *matrix; /* width by strlen(alphabet) frequencies */
    double information;   /* bits */
    double p_value;       /* corrected for the whole search */
    size_t site_count;
    const ma_site *sites;
} ma_motif;

typedef struct {
    size_t count;
    const ma_motif *motifs; /* best first */
    const char *alphabet;   /* such as "ACGT" */
    const char *notes;
    void *owner; /* private */
} ma_motifs;

/* Optional: the first call of any method starts the library. `python` is the interpreter that has
 * microarray installed; with NULL it is $MICROARRAY_PYTHON, or else found from the library's own place. */
ma_status ma_start(const char *python);

/* Why this thread's last call failed; "" if it did not. It lasts until the thread's next call. */
const char *ma_last_error(void);

ma_status ma_kmeans(const ma_table *table, const char *options, ma_clustering *result);
ma_status ma_som(const ma_table *table, const char *options, ma_clustering *result);
ma_status ma_model_based(const ma_table *table, const char *options, ma_clustering *result);
ma_status ma_hierarchical(const ma_table *table, const char *options, ma_clustering *result);
ma_status ma_quality(const ma_table *table, const char *options, ma_clustering *result);
ma_status ma_sota(const ma_table *table, const char *options, ma_clustering *result);
ma_status ma_adaptive(const ma_table *table, const char *options, ma_clustering *result);
/* A row's label is its strongest module. */
ma_status ma_ica(const ma_table *table, const char *options, ma_clustering *result);
/* Either table may be NULL. */
ma_status ma_flexico(const ma_table *binary, const ma_table *continuous, const char *options, ma_clustering *result);

/* A score that the method reports, such as "inertia" or "bic"; NAN if it has none of that name. */
double ma_score(const ma_clustering *result, const char *name);
void ma_free_clustering(ma_clustering *result);

/* `control` may be NULL. */
ma_status ma_strings(const ma_sequences *input, const ma_sequences *control, const char *options, ma_motifs *result);
ma_status ma_greedy(const ma_sequences *input, const ma_sequences *control, const char *options, ma_motifs *result);
ma_status ma_em_motif(const ma_sequences *input, const ma_sequences *control, const char *options, ma_motifs *result);
ma_status ma_gibbs(const ma_sequences *input, const ma_sequences *control, const char *options, ma_motifs *result);
ma_status ma_gibbs_motif(const ma_sequences *input, const ma_sequences *control, const char *options, ma_motifs *result);

void ma_free_motifs(ma_motifs *result);

#ifdef __cplusplus
}
#endif
#endif
