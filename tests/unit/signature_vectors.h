/* signature_vectors.h: one request, signed in Python by the standardwebhooks, stripe and
 * cryptography packages and by hmac. */
#pragma once

#define ID "evt_1"
#define SENT_AT 1767323045
#define TIMESTAMP "1767323045"
#define BODY "{\"id\": 42, \"name\": \"Zoë\"}"

#define NEW_SECRET "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
#define NEW_V1 "v1,31hVwv+wdjF3EIT8E9b7MRaRxgpcmWGcRxFCAYmHLww="
#define NEW_V1_OF_NO_BODY "v1,wgoi0Yc1w0MTJA9BCrQ+CwXqI+rG42vlkS9np+fAfPQ="
#define OLD_SECRET "whsec_ZGVmZ2hpamtsbW5vcHFyc3R1dnd4eXp7"
#define OLD_V1 "v1,pGElJZifj44KZjZ63IVBLFsQc60AHdSE6aMmNQrtewc="

#define NEW_PRIVATE "whsk_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
#define NEW_PUBLIC "whpk_A6EHv/POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg="
#define NEW_V1A \
    "v1a,HiyENHNwJqkV7g6w8+VdBWC1eZBT7+kKlGVFEGmonPON5Q3twTkyLU4I8asHS/w5tdug24thEgmXw0f6PYdACw=="
/* This one is followed by its public key. */
#define OLD_PRIVATE                                                                                \
    "whsk_ICEiIyQlJicoKSorLC0uLzAxMjM0NTY3ODk6Ozw9Pj8prLrhQbzK8LIuGpTTTQvHNh5SbQv+EsiXlLyTIpZt1w=" \
    "="
#define OLD_PUBLIC "whpk_Kay64UG8yvCyLhqU000LxzYeUm0L/hLIl5S8kyKWbdc="
#define OLD_V1A \
    "v1a,Ub7HS1WwrpeIaxMNvOITPX1kbAqBLxeucMGKB25nzF1kDDMouruvrUJuZqZ5wuXEF5ZQu3Q6qp/L10WPhS5eCQ=="

#define NEW_RAW "whsec_new"
#define NEW_RAW_V1 "v1,Um48Z4aV2EyUnZtcIL19/g9ovIeh+aInnpsU8iJcK+E="
#define NEW_STRIPE "bb1c62acd36e26b71f333faf04edf39770f3317dfcb58e08a13c933e56a1eb8b"
#define NEW_GITHUB "bb24ce670bb564cf3503e97a9b7b223291c76e3888f4275cf760f256c9db99ff"
#define OLD_RAW "old secret"
#define OLD_RAW_V1 "v1,v/+b91v7ZYZjzbQI8wmplQaOv4+xNEkJ2r92EZxmNLI="
#define OLD_STRIPE "c3475d324cea03be264326e6d968d67b35c3820bc057f0ef72e8b2f89a40bb82"
#define OLD_GITHUB "e71f7fc76b88f09fbc98d052750bbaf6294adc2c85a5368901935eb09e306306"
