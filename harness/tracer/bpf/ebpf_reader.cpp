#include "tracer/bpf/ebpf_reader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <memory>

#include "arch/native.h"
#include "base/error.h"
#include "sys/bpf.h"

namespace tracegate {
namespace {

// In the reader's process. Requests go by send and recv, out of the sight of probes on read and write.
constexpr int buffer_fd = 3;
constexpr int request_fd = 4;

void serve(int readable_fd, const std::uint64_t& records, const std::function<int()>& consume) {
  std::array<pollfd, 2> sources{{{readable_fd, POLLIN, 0}, {request_fd, POLLIN, 0}}};
  for (;;) {
    if (poll(sources.data(), sources.size(), -1) < 0 && errno != EINTR) throw SystemError("poll");
    const std::uint64_t before = records;
    checked(consume(), "cannot read the buffer");
    // A ring is readable while its next record is still being written. The writer may have been preempted, or
    // in a guest be on a CPU that waits for its turn.
    if (records == before && sources[0].revents != 0) {
      native::relax();
      sched_yield();
    }
    if (sources[1].revents == 0) continue;
    char request = 0;
    if (recv(request_fd, &request, 1, 0) != 1) return;
    checked(send(request_fd, &records, sizeof records, MSG_NOSIGNAL), "cannot answer the agent");
  }
}

void read_ring_buffer() {
  std::uint64_t records = 0;
  const auto count = [](void* total, void* /*record*/, std::size_t /*size*/) {
    ++*static_cast<std::uint64_t*>(total);
    return 0;
  };
  const std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> buffer(
      ring_buffer__new(buffer_fd, count, &records, nullptr), ring_buffer__free);
  if (!buffer) throw_bpf_error("cannot map the ring buffer");
  serve(buffer_fd, records, [&] { return ring_buffer__consume(buffer.get()); });
}

// Drops are counted by the BPF program: the buffer tells of them only with the next record that fits.
void read_perf_buffers(std::uint64_t bytes) {
  std::uint64_t records = 0;
  const auto count = [](void* total, int /*cpu*/, void* /*record*/, std::uint32_t /*size*/) {
    ++*static_cast<std::uint64_t*>(total);
  };
  const std::unique_ptr<perf_buffer, void (*)(perf_buffer*)> buffers(
      perf_buffer__new(buffer_fd, bytes / getpagesize(), count, nullptr, &records, nullptr),
      perf_buffer__free);
  if (!buffers) throw_bpf_error("cannot map the perf buffers");
  serve(perf_buffer__epoll_fd(buffers.get()), records, [&] { return perf_buffer__consume(buffers.get()); });
}

}  // namespace

BpfReader::BpfReader(int map_fd, std::uint32_t buffer_kb)
    : requests_(make_socket_pair(SOCK_SEQPACKET)),
      errors_(memory_file("")),
      process_({.command = {"/proc/self/exe", std::string(bpf_reader_option), std::to_string(buffer_kb)},
                .fds = {Launch::null_device, errors_.get(), errors_.get(), map_fd, requests_.theirs.get()}}) {
  requests_.theirs.close();
  catch_up();
}

std::uint64_t BpfReader::catch_up() const {
  const char request = 1;
  std::uint64_t records = 0;
  const int fd = requests_.ours.get();
  if (send(fd, &request, 1, MSG_NOSIGNAL) != 1 || recv(fd, &records, sizeof records, 0) != sizeof records) {
    throw Error(std::string(trim("the reader of the BPF buffer has ended\n" + reread(errors_))));
  }
  return records;
}

void serve_as_bpf_reader(std::string_view buffer_kb) {
  collect_bpf_messages();
  bpf_map_info map{};
  std::uint32_t size = sizeof map;
  checked(bpf_obj_get_info_by_fd(buffer_fd, &map, &size), "there is no BPF buffer to read");
  if (map.type == BPF_MAP_TYPE_RINGBUF) return read_ring_buffer();
  read_perf_buffers(parse_unsigned(buffer_kb).value() * 1024);
}

}  // namespace tracegate
