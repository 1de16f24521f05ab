/* Runs the demo, whose path is the argument, as a user would. Its files go to the working folder. */
#include "support/random.h"
#include "support/test.h"

#include <stb_image.h>
#include <stb_image_write.h>

static const char *demo_path;
static char output[4096];

static bool demo_succeeds(const char *arguments)
{
#ifdef _WIN32
    const char *wrapper = "\""; /* cmd.exe strips the outermost quotes */
#else
    const char *wrapper = "";
#endif
    remove("out.png");
    char command[4096];
    snprintf(command, sizeof command, "%s\"%s\" %s >output.txt 2>&1%s", wrapper, demo_path, arguments, wrapper);
    const int status = system(command);
    FILE *file = fopen("output.txt", "r");
    assert_non_null(file);
    output[fread(output, 1, sizeof output - 1, file)] = '\0';
    fclose(file);
    assert_null(strstr(output, "Sanitizer"));
    return status == 0;
}

static void assert_crosses(const char *input)
{
    char arguments[256];
    snprintf(arguments, sizeof arguments, "\"%s\" \"the result.png\"", input);
    remove("the result.png");
    if (!demo_succeeds(arguments))
        fail_msg("%s", output);
    assert_contains(output, "every pixel matches");

    int width, height, result_width, result_height, channels;
    uint8_t *expected = stbi_load(input, &width, &height, NULL, 4);
    uint8_t *actual = stbi_load("the result.png", &result_width, &result_height, &channels, 0);
    assert_true(expected && actual && result_width == width && result_height == height && channels == 4);
    assert_same_bytes(actual, expected, (size_t)width * (size_t)height * 4);
    stbi_image_free(actual);
    stbi_image_free(expected);
}

static void write_noise(const char *path, int width, int height, int channels)
{
    uint8_t *pixels = random_bytes((uint64_t)width, (size_t)width * (size_t)height * (size_t)channels);
    assert_true(strstr(path, ".jpg") ? stbi_write_jpg(path, width, height, channels, pixels, 90)
                                     : stbi_write_png(path, width, height, channels, pixels, 0));
    free(pixels);
}

static void it_makes_a_picture_of_its_own(void **state)
{
    (void)state;
    if (!demo_succeeds(""))
        fail_msg("%s", output);
    assert_contains(output, "every pixel matches");
    assert_contains(output, "D3D12  on");
    assert_contains(output, "Vulkan on");
    assert_true(stbi_info("out.png", NULL, NULL, NULL));
}

static void pictures_of_any_shape_cross(void **state)
{
    (void)state;
    static const int shapes[][3] = {{1, 1, 4}, {333, 77, 1}, {16384, 3, 2}, {3, 16384, 3}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        write_noise("my picture.png", shapes[i][0], shapes[i][1], shapes[i][2]);
        assert_crosses("my picture.png");
    }
    write_noise("photo.jpg", 1001, 751, 3);
    assert_crosses("photo.jpg");
}

static void assert_refused(const char *arguments, const char *message)
{
    assert_false(demo_succeeds(arguments));
    assert_contains(output, message);
    assert_null(strstr(output, "every pixel matches"));
    assert_false(stbi_info("out.png", NULL, NULL, NULL));
}

static void bad_input_gets_its_cause(void **state)
{
    (void)state;
    FILE *notes = fopen("notes.txt", "w");
    assert_true(notes && fputs("This is no picture, but it is long enough to be one.\n", notes) >= 0);
    fclose(notes);
    assert_refused("notes.txt", "cannot decode a PNG or JPEG picture from notes.txt");
    assert_refused("missing.png", "cannot open missing.png");
    assert_refused(".", "demo: cannot");
    assert_refused("a b c", "usage");
    write_noise("wide.png", 16385, 1, 1);
    assert_refused("wide.png", "16384");
    write_noise("small.png", 2, 2, 4);
    assert_refused("small.png missing/out.png", "cannot write missing/out.png");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    demo_path = argv[1];
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_makes_a_picture_of_its_own),
                                       cmocka_unit_test(pictures_of_any_shape_cross),
                                       cmocka_unit_test(bad_input_gets_its_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
