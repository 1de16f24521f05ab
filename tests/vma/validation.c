#include "validation.h"

#include "support/fixture_backend.h"

bool can_validate(void)
{
    return !under_wine() && wants_validation();
}
