#include "cli/import/applications.h"

#include "api/svix/json.h"
#include "base/mem.h"
#include "cli/import/copy.h"
#include "cli/import/endpoints.h"
#include "fields/event.h"

#define ALL_APPLICATIONS "/app?limit=250"

static const struct import_member members[] = {
    {"id", .only_when_new = true}, {"uid"},      {"name"},
    {"throttleRate", "rateLimit"}, {"metadata"}, {0},
};

/* Sets `holder` to the id under which hookd has the application's uid; NULL if it has none. */
static bool find_holder(struct import *import, struct span application, char **holder)
{
    char *uid = import_text(application, "uid");
    char *path = uid ? import_path("/app", uid) : NULL;
    struct buf found = {0};
    bool ok = !uid || import_find(import, import->hookd, path, &found);

    *holder = found.size > 0 ? import_text(buf_span(&found), "id") : NULL;
    buf_free(&found);
    free(path);
    free(uid);
    return ok;
}

/* A tenant that only shares the name may be another customer, whose events would then go to this
 * application's endpoints. */
static bool check_holder(struct import *import, const struct import_copy *copy, const char *holder)
{
    if (svix_member_is(copy->source, "uid", "\"" RESERVED_TENANT "\""))
        return error_set(&import->err, ERROR_INVALID,
                         "its uid is reserved for hookd's own alerts; give it another in Svix");
    if (!holder || strcmp(holder, copy->subject.id) == 0)
        return true;
    if (!import->merge)
        return error_set(&import->err, ERROR_CONFLICT,
                         "hookd has another tenant with its uid; if that is the same customer, "
                         "run again with --merge");
    import_report_note(&import->report, &copy->subject, "merged",
                       "it has joined the tenant that has its uid, and has the id %s in hookd",
                       holder);
    return true;
}

static bool copy_application(struct import *import, const char *id, struct span row, void *known)
{
    struct import_copy copy = {{IMPORT_APPLICATION, id}, members, row, .collection = "/app"};
    char *holder = NULL;
    bool ok = find_holder(import, row, &holder) && check_holder(import, &copy, holder);
    char *path = import_path("/app", holder ? holder : id);

    copy.path = path;
    ok = import_settle(import, &copy,
                       ok && import_copy(import, &copy) && import_endpoints(import, &copy));
    json_object_set_new(known, holder ? holder : id, json_true());
    free(path);
    free(holder);
    return ok;
}

static bool copy_chosen(struct import *import, const char *name, json_t *known)
{
    char *path = import_path("/app", name);
    struct buf row = {0};
    bool ok = import_find(import, import->svix, path, &row);
    char *id = row.size > 0 ? import_text(buf_span(&row), "id") : NULL;

    if (ok && id)
        ok = copy_application(import, id, buf_span(&row), known);
    else if (ok)
        ok = error_set(&import->err, ERROR_NOT_FOUND, "--app: Svix has no application %s", name);
    free(id);
    buf_free(&row);
    free(path);
    return ok;
}

bool import_applications(struct import *import, const struct flag_list *chosen)
{
    json_t *known = mem_check(json_object());
    bool ok = true;

    for (size_t i = 0; ok && i < chosen->count; i++)
        ok = copy_chosen(import, chosen->items[i], known);
    if (chosen->count == 0) {
        ok = import_walk(import, import->svix,
                         &(struct import_list){ALL_APPLICATIONS, "id", copy_application, known}) &&
             import_note_leftovers(import, ALL_APPLICATIONS,
                                   (struct import_subject){IMPORT_APPLICATION}, known);
    }
    json_decref(known);
    return ok;
}
