/* Other users. Only root can play one, by lending itself another effective id. */
#include "support/test.h"

#include "common/stream/connection.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

typedef struct users {
    uid_t owner, other; /* ids that no account has, and that no run beside this one uses */
    char folder[64];
    xh_waiter waiter;
    xh_listener listener;
} users;

static void become(uid_t user)
{
    assert_true(seteuid(0) == 0 && seteuid(user) == 0);
}

static void start_as_owner(users *u)
{
    *u = (users){.owner = 0x50000000U + 2 * (uid_t)getpid()};
    u->other = u->owner + 1;
    skip_unless(geteuid() == 0 && seteuid(u->owner) == 0, "only root can play another user");
    snprintf(u->folder, sizeof u->folder, "/dev/shm/crossheap-%u", (unsigned)u->owner);
    assert_ok(xh_open_waiter(&u->waiter));
}

static void finish(users *u)
{
    become(0);
    xh_close_listener(&u->listener);
    xh_close_waiter(&u->waiter);
    assert_int_equal(rmdir(u->folder), 0);
}

static struct sockaddr_un address_of_game(const users *u)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%016" PRIx64 ".socket", u->folder, xh_key_of_name("game"));
    return address;
}

static void another_user_can_neither_find_nor_open_a_stream(void **state)
{
    (void)state;
    users u;
    start_as_owner(&u);
    assert_ok(xh_listen("game", &u.waiter, &u.listener));
    uint32_t count = 0;
    assert_ok(xh_list_senders(NULL, 0, &count));
    assert_int_equal(count, 1);

    become(u.other);
    xh_connection connection;
    assert_ok(xh_list_senders(NULL, 0, &count));
    assert_int_equal(count, 0);
    assert_int_equal(xh_connect("game", &u.waiter, &connection), XH_ERROR_NO_PEER);
    const struct sockaddr_un address = address_of_game(&u);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    assert_int_equal(connect(fd, (const struct sockaddr *)&address, sizeof address), -1);

    /* No folder stops root, so the credentials must. */
    become(0);
    assert_int_equal(connect(fd, (const struct sockaddr *)&address, sizeof address), 0);
    become(u.owner);
    assert_int_equal(xh_accept(&u.listener, &connection), XH_ERROR_NO_PEER);
    char byte = 0;
    assert_int_equal(recv(fd, &byte, 1, MSG_DONTWAIT), 0);
    close(fd);
    finish(&u);
}

static void a_receiver_refuses_another_users_socket(void **state)
{
    (void)state;
    users u;
    start_as_owner(&u);
    assert_int_equal(mkdir(u.folder, 0700), 0);
    become(0);
    const struct sockaddr_un address = address_of_game(&u);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    assert_true(bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0 &&
                chmod(address.sun_path, 0777) == 0);
    become(u.owner);
    xh_connection connection;
    assert_int_equal(xh_connect("game", &u.waiter, &connection), XH_ERROR_NO_PEER);
    assert_false(connection.is_open);
    close(fd);
    assert_int_equal(unlink(address.sun_path), 0);
    finish(&u);
}

static void a_folder_that_others_can_reach_is_refused(void **state)
{
    (void)state;
    users u;
    start_as_owner(&u);
    assert_true(mkdir(u.folder, 0700) == 0 && chmod(u.folder, 0755) == 0);
    assert_fails(xh_listen("game", &u.waiter, &u.listener), XH_ERROR_SYSTEM, u.folder);
    become(0);
    assert_int_equal(chown(u.folder, u.other, 0), 0);
    become(u.owner);
    xh_connection connection;
    assert_fails(xh_connect("game", &u.waiter, &connection), XH_ERROR_SYSTEM, u.folder);
    finish(&u);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(another_user_can_neither_find_nor_open_a_stream),
                                       cmocka_unit_test(a_receiver_refuses_another_users_socket),
                                       cmocka_unit_test(a_folder_that_others_can_reach_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
