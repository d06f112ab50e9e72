#include <stdio.h>

int main(void)
{
    puts("hookd " HOOKD_VERSION);
    return 0;
}
