/* A host program, valid as C99 and as C++. Its first argument names the check, and the rest are for that check. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <microarray.h>

#define REQUIRE(condition) \
    if (!(condition))      \
    (fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, ma_last_error()), exit(1))

static double cells[100000];
static ma_table table = {cells, 0, 0};
static char letters[100][1000];
static const char *texts[100];
static ma_sequences sequences = {texts, 0};
static volatile sig_atomic_t heard;

static void read_inputs(void)
{
    FILE *file = fopen("table.txt", "r");
    REQUIRE(file && fscanf(file, "%zu %zu", &table.rows, &table.columns) == 2);
    for (size_t i = 0; i < table.rows * table.columns; i++)
        REQUIRE(fscanf(file, "%lf", &cells[i]) == 1);
    fclose(file);
    REQUIRE(file = fopen("sequences.txt", "r"));
    for (; fscanf(file, "%999s", letters[sequences.count]) == 1; sequences.count++)
        texts[sequences.count] = letters[sequences.count];
    fclose(file);
}

static ma_status flexico(const ma_table *continuous, const char *options, ma_clustering *result)
{
    return ma_flexico(NULL, continuous, options, result);
}

static void print_clusters(const char *options[])
{
    ma_status (*methods[])(const ma_table *, const char *, ma_clustering *) = {
        ma_kmeans, ma_som, ma_model_based, ma_hierarchical, ma_quality, ma_sota, ma_adaptive, flexico, ma_ica};
    for (int m = 0; m < 9; m++) {
        ma_clustering found;
        REQUIRE(methods[m](&table, options[m], &found) == MA_OK);
        printf("%zu %zu %d %.17g", found.k, found.merges, found.memberships != NULL, found.centers[1]);
        for (size_t i = 0; i < found.rows; i++)
            printf(" %d", found.labels[i]);
        printf("\n");
        ma_free_clustering(&found);
    }
}

static void print_motifs(const char *options)
{
    ma_status (*methods[])(const ma_sequences *, const ma_sequences *, const char *, ma_motifs *) = {
        ma_strings, ma_greedy, ma_em_motif, ma_gibbs, ma_gibbs_motif};
    for (int m = 0; m < 5; m++) {
        ma_motifs found;
        REQUIRE(methods[m](&sequences, NULL, options, &found) == MA_OK && found.count > 0);
        const ma_motif *best = &found.motifs[0];
        const ma_site *last = &best->sites[best->site_count - 1];
        printf("%s %.6e %zu %zu %zu %c\n", best->consensus, best->p_value, best->site_count, last->sequence, last->start,
               last->strand);
        ma_free_motifs(&found);
    }
}

static void recover_from_mistakes(void)
{
    ma_clustering found;
    ma_motifs motifs;
    ma_table vast = {cells, (size_t)1 << 40, (size_t)1 << 40}, hollow = {NULL, 2, 2}, empty = {NULL, 0, 3};
    const char *with_null[] = {"ACGT", NULL};
    ma_sequences broken = {with_null, 2}, none = {NULL, 0};
    REQUIRE(ma_kmeans(&table, "k=0", &found) == MA_BAD_OPTION && strstr(ma_last_error(), "at least 1"));
    REQUIRE(found.labels == NULL);
    ma_free_clustering(&found);
    REQUIRE(ma_kmeans(&table, "kay=3", &found) == MA_BAD_OPTION && strstr(ma_last_error(), "restarts"));
    REQUIRE(ma_kmeans(&table, "k='3", &found) == MA_BAD_OPTION);
    REQUIRE(ma_kmeans(&table, "k=5000", &found) == MA_BAD_INPUT && strstr(ma_last_error(), "distinct"));
    REQUIRE(ma_kmeans(NULL, NULL, &found) == MA_BAD_OPTION && ma_kmeans(&table, NULL, NULL) == MA_BAD_OPTION);
    REQUIRE(ma_kmeans(&vast, "k=2", &found) == MA_TOO_LARGE && ma_kmeans(&hollow, "k=2", &found) == MA_BAD_OPTION);
    REQUIRE(ma_ica(&vast, "", &found) == MA_TOO_LARGE && strstr(ma_last_error(), "GB of memory"));
    REQUIRE(ma_kmeans(&empty, "k=2", &found) == MA_BAD_INPUT);
    REQUIRE(ma_gibbs(&broken, NULL, "", &motifs) == MA_BAD_OPTION && ma_gibbs(&none, NULL, "", &motifs) == MA_BAD_INPUT);
    REQUIRE(ma_kmeans(&table, "k=3", &found) == MA_OK && !*ma_last_error() && isnan(ma_score(&found, "absent")));
    printf("%.17g\n", ma_score(&found, "inertia"));
    ma_free_clustering(&found);
}

static void *cluster_often(void *inertia)
{
    for (int i = 0; i < 20; i++) {
        ma_clustering found;
        REQUIRE(ma_kmeans(&table, "k=3", &found) == MA_OK && !*ma_last_error());
        *(double *)inertia = ma_score(&found, "inertia");
        ma_free_clustering(&found);
        REQUIRE(ma_kmeans(&table, "k=-1", &found) == MA_BAD_OPTION && *ma_last_error());
    }
    return NULL;
}

static void call_from_threads(void)
{
    pthread_t threads[4];
    double inertias[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, cluster_often, &inertias[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        printf("%.17g\n", inertias[i]);
    }
}

static void hear(int number)
{
    heard = number;
}

static void keep_signals(void)
{
    struct sigaction action;
    ma_clustering found;
    memset(&action, 0, sizeof action);
    action.sa_handler = hear;
    sigaction(SIGTERM, &action, NULL);
    REQUIRE(ma_model_based(&table, "k=2", &found) == MA_OK);
    ma_free_clustering(&found);
    REQUIRE(flexico(&table, "", &found) == MA_OK);
    ma_free_clustering(&found);
    REQUIRE(sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    REQUIRE(sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    raise(SIGTERM);
    printf("%d\n", heard == SIGTERM);
}

static void print_growth(void)
{
    struct rusage warm, last;
    table.rows = 12;
    for (int i = 0; i < 11000; i++) {
        ma_clustering found;
        if (i == 1000)
            getrusage(RUSAGE_SELF, &warm);
        REQUIRE(ma_kmeans(&table, i % 10 ? "k=2 restarts=1" : "k=0", &found) == (i % 10 ? MA_OK : MA_BAD_OPTION));
        ma_free_clustering(&found);
    }
    getrusage(RUSAGE_SELF, &last);
    printf("%ld\n", last.ru_maxrss - warm.ru_maxrss);
}

int main(int count, char *arguments[])
{
    REQUIRE(count > 1);
    read_inputs();
    if (!strcmp(arguments[1], "clusters"))
        print_clusters((const char **)arguments + 2);
    else if (!strcmp(arguments[1], "motifs"))
        print_motifs(arguments[2]);
    else if (!strcmp(arguments[1], "mistakes"))
        recover_from_mistakes();
    else if (!strcmp(arguments[1], "threads"))
        call_from_threads();
    else if (!strcmp(arguments[1], "signals"))
        keep_signals();
    else if (!strcmp(arguments[1], "growth"))
        print_growth();
    else {
        ma_status status = ma_start(arguments[2]);
        printf("%d %s\n", status, ma_last_error());
    }
    return 0;
}
