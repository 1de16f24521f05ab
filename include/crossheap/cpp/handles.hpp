/* Owning handles. Each starts empty, can be moved but not copied, and ends its object with the C call for that. C++
 * destroys variables and members last to first, so declare each object before those that are made from it. */
#ifndef CROSSHEAP_CPP_HANDLES_HPP
#define CROSSHEAP_CPP_HANDLES_HPP

#include "../crossheap.h"

namespace xh
{

namespace detail
{

/* clang-format off */
inline void destroy(xh_allocator *object) noexcept { (void)xh_destroy_allocator(object); }
inline void destroy(xh_allocation *object) noexcept { xh_free(object); }
inline void destroy(xh_pool *object) noexcept { (void)xh_destroy_pool(object); }
inline void destroy(xh_queue *object) noexcept { xh_destroy_queue(object); }
inline void destroy(xh_uploader *object) noexcept { xh_destroy_uploader(object); }
inline void destroy(xh_frame_ring *object) noexcept { xh_destroy_frame_ring(object); }
inline void destroy(xh_fence *object) noexcept { xh_destroy_fence(object); }
inline void destroy(xh_defrag *object) noexcept { (void)xh_end_defrag(object); }
inline void destroy(xh_sender *object) noexcept { xh_close_sender(object); }
inline void destroy(xh_receiver *object) noexcept { xh_close_receiver(object); }
inline void destroy(xh_virtual *object) noexcept { xh_destroy_virtual(object); }
inline void destroy(char *object) noexcept { xh_free_dump(object); }
inline void destroy(xh_share_record *object) noexcept { xh_close_record(object); }
inline void destroy(xh_channel *object) noexcept { xh_close_channel(object); }
inline void destroy(xh_staging *object) noexcept { xh_cancel_staging(object); }
inline void destroy(xh_capture *object) noexcept { xh_release_capture(object); }

/* Whether other handles need the object to outlive them. */
template <typename T> constexpr bool is_parent(const T *) noexcept { return false; }
constexpr bool is_parent(const xh_allocator *) noexcept { return true; }
constexpr bool is_parent(const xh_pool *) noexcept { return true; }
constexpr bool is_parent(const xh_uploader *) noexcept { return true; }
constexpr bool is_parent(const xh_virtual *) noexcept { return true; }
/* clang-format on */

} // namespace detail

/* Owns a pointer, and has the size of one. It converts to that pointer, so every C call takes it. */
template <typename T> class handle
{
  public:
    handle() = default;
    explicit handle(T *object) noexcept : object_(object)
    {
    }
    handle(handle &&other) noexcept : object_(other.release())
    {
    }
    /* An allocator, pool, uploader or virtual space is swapped, so the old one ends with `other`. C++ assigns a
     * struct's members first to last, which would otherwise destroy it before the members that were made from it. */
    handle &operator=(handle &&other) noexcept
    {
        T *const object = other.release();
        if (detail::is_parent(object))
            other.reset(release());
        reset(object);
        return *this;
    }
    handle &operator=(decltype(nullptr)) noexcept
    {
        reset();
        return *this;
    }
    ~handle()
    {
        reset();
    }

    T *get() const noexcept
    {
        return object_;
    }
    operator T *() const &noexcept
    {
        return object_;
    }
    /* The pointer of a temporary would dangle. */
    operator T *() const && = delete;

    /* Gives the object up to the caller. */
    T *release() noexcept
    {
        T *const object = object_;
        object_ = nullptr;
        return object;
    }

    /* Takes over `object`, and destroys the one from before. */
    void reset(T *object = nullptr) noexcept
    {
        T *const old = object_;
        object_ = object;
        if (old != nullptr && old != object)
            detail::destroy(old);
    }

    /* Destroys the object, and gives the place where a C call can put a new one. */
    T **put() noexcept
    {
        reset();
        return &object_;
    }

  private:
    T *object_ = nullptr;
};

/* A struct of the C API that closes itself. It has that struct's fields, and every C call takes its address. */
template <typename T> class owned : public T
{
  public:
    owned() noexcept : T()
    {
    }
    explicit owned(const T &value) noexcept : T(value)
    {
    }
    owned(owned &&other) noexcept : T(other.release())
    {
    }
    owned &operator=(owned &&other) noexcept
    {
        reset(other.release());
        return *this;
    }
    ~owned()
    {
        detail::destroy(this);
    }

    /* Gives the contents up to the caller. */
    T release() noexcept
    {
        const T value = *this;
        static_cast<T &>(*this) = T();
        return value;
    }

    /* Closes the contents, and takes over `value`. */
    void reset(T value = T()) noexcept
    {
        detail::destroy(this);
        static_cast<T &>(*this) = value;
    }
};

using unique_allocator = handle<xh_allocator>; /* to count the leaks, call xh_destroy_allocator(allocator.release()) */
using unique_allocation = handle<xh_allocation>;
using unique_pool = handle<xh_pool>; /* one that is still in use lasts until its allocator ends */
using unique_queue = handle<xh_queue>;
using unique_uploader = handle<xh_uploader>;
using unique_frame_ring = handle<xh_frame_ring>;
using unique_fence = handle<xh_fence>;
using unique_defrag = handle<xh_defrag>; /* for the totals, call xh_end_defrag(defrag.release()) */
using unique_sender = handle<xh_sender>;
using unique_receiver = handle<xh_receiver>;
using unique_virtual = handle<xh_virtual>;
using unique_dump = handle<char>; /* the text of a dump */
using unique_record = owned<xh_share_record>;
using unique_channel = owned<xh_channel>;
using unique_staging = owned<xh_staging>; /* cancelled, unless xh_commit_staging has succeeded */
using unique_capture = owned<xh_capture>;

/* A range of a virtual space, which must outlive it. */
class unique_virtual_range
{
  public:
    unique_virtual_range() = default;
    unique_virtual_range(xh_virtual *space, xh_virtual_range *range) noexcept : space_(space), range_(range)
    {
    }
    unique_virtual_range(unique_virtual_range &&other) noexcept : space_(other.space_), range_(other.release())
    {
    }
    unique_virtual_range &operator=(unique_virtual_range &&other) noexcept
    {
        xh_virtual_range *const range = other.release();
        reset();
        space_ = other.space_;
        range_ = range;
        return *this;
    }
    ~unique_virtual_range()
    {
        reset();
    }

    xh_virtual_range *get() const noexcept
    {
        return range_;
    }
    operator const xh_virtual_range *() const &noexcept
    {
        return range_;
    }
    operator const xh_virtual_range *() const && = delete;

    xh_virtual_range *release() noexcept
    {
        xh_virtual_range *const range = range_;
        range_ = nullptr;
        return range;
    }

    void reset() noexcept
    {
        xh_virtual_free(space_, release());
    }

  private:
    xh_virtual *space_ = nullptr;
    xh_virtual_range *range_ = nullptr;
};

/* With a handle, each of these would end its object twice, so it does not compile. Call reset(), or pass release(). */
void xh_destroy_allocator(const unique_allocator &) = delete;
void xh_free(const unique_allocation &) = delete;
void xh_destroy_pool(const unique_pool &) = delete;
void xh_destroy_queue(const unique_queue &) = delete;
void xh_destroy_uploader(const unique_uploader &) = delete;
void xh_destroy_frame_ring(const unique_frame_ring &) = delete;
void xh_destroy_fence(const unique_fence &) = delete;
void xh_end_defrag(const unique_defrag &) = delete;
void xh_close_sender(const unique_sender &) = delete;
void xh_close_receiver(const unique_receiver &) = delete;
void xh_destroy_virtual(const unique_virtual &) = delete;
void xh_free_dump(const unique_dump &) = delete;
void xh_free_after(xh_ticket, const unique_allocation &) = delete;
void xh_free_after_frame(xh_frame_ring *, const unique_allocation &) = delete;

namespace detail
{

/* Stands for the output of a C call, which is empty after a failure. Its owner gets it when the call has returned. */
template <typename Owner, typename Value> struct output {
    Owner &owner;
    Value value;
    operator Value *() noexcept
    {
        return &value;
    }
    ~output()
    {
        if (is_set(value))
            owner.reset(value);
    }

    static bool is_set(const void *object) noexcept
    {
        return object != nullptr;
    }
    static bool is_set(const xh_share_record &record) noexcept
    {
        return record.handle_type != XH_HANDLE_NONE;
    }
    template <typename Lent> static auto is_set(const Lent &lent) noexcept -> decltype(lent.reservation != nullptr)
    {
        return lent.reservation != nullptr;
    }
};

template <typename T> output<handle<T>, T *> out(handle<T> &owner) noexcept
{
    return {owner, nullptr};
}

template <typename T> output<owned<T>, T> out(owned<T> &owner) noexcept
{
    return {owner, T()};
}

inline xh_result release_if_ok(xh_result result, unique_allocation &given) noexcept
{
    if (result == XH_OK)
        (void)given.release();
    return result;
}

} // namespace detail

} // namespace xh

#endif
