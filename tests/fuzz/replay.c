/* Stands in for libFuzzer. Most bytes are zero, as that gives descriptions that get past the first checks. */
#include "input.h"

#include "support/random.h"

int main(void)
{
    rng random = {1};
    for (int run = 0; run < 20000; run++) {
        uint8_t bytes[160];
        const uint64_t rarity = 2 + rng_below(&random, 8);
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = i < 3 || rng_below(&random, rarity) == 0 ? (uint8_t)rng_next(&random) : 0;
        LLVMFuzzerTestOneInput(bytes, sizeof bytes);
    }
    return 0;
}
