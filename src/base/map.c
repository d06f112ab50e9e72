#include "base/map.h"

#include "base/mem.h"
#include "base/random.h"

enum {
    FIRST_BUCKET_COUNT = 16
};

/* Seeded, since strangers choose some keys (host names, tenants). */
static uint64_t hash_key(const struct map *map, struct span key)
{
    uint64_t hash = map->seed ^ key.size;

    for (size_t at = 0; at < key.size; at += sizeof hash) {
        uint64_t word = 0;

        memcpy(&word, key.data + at, MIN(sizeof word, key.size - at));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93U;
        hash ^= hash >> 29;
    }
    return hash;
}

static struct map_entry **bucket_of(const struct map *map, uint64_t hash)
{
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static void chain(struct map *map, struct map_entry *entry)
{
    struct map_entry **bucket = bucket_of(map, entry->hash);

    entry->next = *bucket;
    *bucket = entry;
}

static void grow(struct map *map)
{
    struct map old = *map;

    if (!old.buckets)
        map->seed = random_u64();
    map->bucket_count = MAX(old.bucket_count * 2, FIRST_BUCKET_COUNT);
    map->buckets = mem_zalloc(map->bucket_count, sizeof(struct map_entry *));
    for (struct map_entry *entry = map_next(&old, NULL), *next; entry; entry = next) {
        next = map_next(&old, entry);
        chain(map, entry);
    }
    free(old.buckets);
}

void map_free(struct map *map)
{
    free(map->buckets);
    *map = (struct map){0};
}

void map_insert(struct map *map, struct map_entry *entry, struct span key)
{
    if (map->count >= map->bucket_count)
        grow(map);
    entry->key = key;
    entry->hash = hash_key(map, key);
    chain(map, entry);
    map->count++;
}

void map_remove(struct map *map, struct map_entry *entry)
{
    struct map_entry **at = bucket_of(map, entry->hash);

    while (*at != entry)
        at = &(*at)->next;
    *at = entry->next;
    map->count--;
}

struct map_entry *map_find(const struct map *map, struct span key)
{
    if (map->count == 0)
        return NULL;

    uint64_t hash = hash_key(map, key);
    struct map_entry *entry = *bucket_of(map, hash);
    while (entry && !(entry->hash == hash && span_equal(entry->key, key)))
        entry = entry->next;
    return entry;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *entry)
{
    if (entry && entry->next)
        return entry->next;
    if (!map->buckets)
        return NULL;
    for (size_t i = entry ? (entry->hash & (map->bucket_count - 1)) + 1 : 0; i < map->bucket_count;
         i++) {
        if (map->buckets[i])
            return map->buckets[i];
    }
    return NULL;
}
