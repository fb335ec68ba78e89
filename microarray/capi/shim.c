/* libmicroarray: starts Python once, and takes its lock around each call into _bridge.pyx. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

#include "microarray.h"
#include "_bridge_api.h"

#define PYTHON_NAME "python" Py_STRINGIFY(PY_MAJOR_VERSION) "." Py_STRINGIFY(PY_MINOR_VERSION)

static __thread char last_error[1024];
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static int bridge_loaded; /* read and written under Python's lock */

static ma_status cannot_start(const char *cause)
{
    snprintf(last_error, sizeof last_error, "cannot start: %.800s; set MICROARRAY_PYTHON to the Python that has microarray",
             cause ? cause : "no cause given");
    return MA_NO_PYTHON;
}

static int go_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

/* The folder that holds the package, of which this library is microarray/capi/libmicroarray.so */
static void find_package_home(char home[PATH_MAX])
{
    Dl_info library;
    if (!dladdr((void *)find_package_home, &library) || !realpath(library.dli_fname, home))
        home[0] = '\0';
    for (int level = 0; level < 3; level++)
        go_up(home);
}

/* The nearest interpreter above the package. Its link is not resolved: that would leave a virtual environment. */
static const char *find_python(char *found, size_t size)
{
    static const char *const places[] = {"bin", ".venv/bin"};
    char folder[PATH_MAX];
    find_package_home(folder);
    do {
        for (int i = 0; i < 2; i++) {
            snprintf(found, size, "%s/%s/" PYTHON_NAME, folder, places[i]);
            if (access(found, X_OK) == 0)
                return found;
        }
    } while (go_up(folder));
    return NULL;
}

static ma_status start_python(const char *python)
{
    char found[PATH_MAX + 32], home[PATH_MAX];
    if (!python && !(python = getenv("MICROARRAY_PYTHON")) && !(python = find_python(found, sizeof found)))
        return cannot_start("no " PYTHON_NAME " lies above the library");
    if (access(python, X_OK) != 0)
        return cannot_start("there is no such interpreter");

    /* Extension modules need Python's symbols, even where the host loaded us with RTLD_LOCAL. */
    Dl_info libpython;
    if (dladdr((void *)Py_IsInitialized, &libpython))
        dlopen(libpython.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);

    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    PyStatus status = Py_PreInitialize(&early);
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    if (!PyStatus_Exception(status))
        status = PyConfig_SetBytesString(&config, &config.executable, python);
    if (!PyStatus_Exception(status))
        status = PyWideStringList_Append(&config.warnoptions, L"ignore");
    if (!PyStatus_Exception(status))
        status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    if (PyStatus_Exception(status))
        return cannot_start(status.err_msg);

    /* The first import of `signal` takes over Ctrl-C, so get that done, and give it back. */
    struct sigaction hosts;
    sigaction(SIGINT, NULL, &hosts);
    Py_XDECREF(PyImport_ImportModule("signal"));
    sigaction(SIGINT, &hosts, NULL);

    /* An isolated Python misses a package that was installed with --user or --target. */
    find_package_home(home);
    PyObject *folder = PyUnicode_DecodeFSDefault(home);
    if (folder)
        PyList_Append(PySys_GetObject("path"), folder);
    Py_XDECREF(folder);
    PyErr_Clear();
    PyEval_SaveThread(); /* Python is never finalised: NumPy cannot load twice */
    return MA_OK;
}

static ma_status load_bridge(void)
{
    if (bridge_loaded || (bridge_loaded = import_microarray__capi___bridge() == 0))
        return MA_OK;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *text = PyObject_Str(error);
    ma_status status = cannot_start(text ? PyUnicode_AsUTF8(text) : NULL);
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    PyErr_Clear();
    return status;
}

ma_status ma_start(const char *python)
{
    last_error[0] = '\0';
    pthread_mutex_lock(&start_lock);
    ma_status status = Py_IsInitialized() ? MA_OK : start_python(python);
    pthread_mutex_unlock(&start_lock);
    if (status == MA_OK) {
        PyGILState_STATE lock = PyGILState_Ensure();
        status = load_bridge();
        PyGILState_Release(lock);
    }
    return status;
}

const char *ma_last_error(void)
{
    return last_error;
}

#define CALL(bridge, method, first, second)                                                   \
    if (result)                                                                               \
        memset(result, 0, sizeof *result);                                                    \
    ma_status status = ma_start(NULL);                                                        \
    if (status == MA_OK) {                                                                    \
        PyGILState_STATE lock = PyGILState_Ensure();                                          \
        status = bridge(method, first, second, options, result, last_error, sizeof last_error); \
        PyGILState_Release(lock);                                                             \
    }                                                                                         \
    return status

#define CLUSTER_METHOD(name)                                                               \
    ma_status ma_##name(const ma_table *table, const char *options, ma_clustering *result) \
    {                                                                                      \
        CALL(cluster, #name, table, NULL);                                                 \
    }

#define MOTIF_METHOD(name)                                                                                              \
    ma_status ma_##name(const ma_sequences *input, const ma_sequences *control, const char *options, ma_motifs *result) \
    {                                                                                                                   \
        CALL(find_motifs, #name, input, control);                                                                       \
    }

CLUSTER_METHOD(kmeans)
CLUSTER_METHOD(som)
CLUSTER_METHOD(model_based)
CLUSTER_METHOD(hierarchical)
CLUSTER_METHOD(quality)
CLUSTER_METHOD(sota)
CLUSTER_METHOD(adaptive)
CLUSTER_METHOD(ica)
MOTIF_METHOD(strings)
MOTIF_METHOD(greedy)
MOTIF_METHOD(em_motif)
MOTIF_METHOD(gibbs)
MOTIF_METHOD(gibbs_motif)

ma_status ma_flexico(const ma_table *binary, const ma_table *continuous, const char *options, ma_clustering *result)
{
    CALL(cluster, "flexico", binary, continuous);
}

double ma_score(const ma_clustering *result, const char *name)
{
    for (size_t i = 0; result && name && i < result->score_count; i++)
        if (strcmp(result->score_names[i], name) == 0)
            return result->scores[i];
    return NAN;
}

static void release(void *owner)
{
    PyGILState_STATE lock = PyGILState_Ensure();
    Py_DECREF((PyObject *)owner);
    PyGILState_Release(lock);
}

void ma_free_clustering(ma_clustering *result)
{
    if (result && result->owner) {
        release(result->owner);
        memset(result, 0, sizeof *result);
    }
}

void ma_free_motifs(ma_motifs *result)
{
    if (result && result->owner) {
        release(result->owner);
        memset(result, 0, sizeof *result);
    }
}
