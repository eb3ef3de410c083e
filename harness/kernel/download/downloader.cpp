#include "kernel/download/downloader.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <exception>

#include "base/programs.h"
#include "base/text.h"
#include "kernel/download/sha256.h"
#include "kernel/download/url.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

constexpr int download_attempts = 4;
constexpr std::chrono::milliseconds first_retry_pause(500);
constexpr std::chrono::seconds progress_interval(5);
constexpr long connect_seconds = 20;
constexpr long stall_seconds = 60;

// One try at one file.
struct Transfer {
  const Download& download;
  const Fd& file;
  const Notify& notify;
  Sha256 checksum;
  std::uint64_t size = 0;
  Deadline next_progress{progress_interval};
  std::exception_ptr failure;  // An exception must not pass through libcurl.
  std::array<char, CURL_ERROR_SIZE> problem{};
};

std::size_t take_data(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  try {
    transfer.size += size;
    if (transfer.size > transfer.download.size_limit) {
      throw Error(fmt::format("{} is refused: it has more than the {} bytes that it may have",
                              without_secrets(transfer.download.url), transfer.download.size_limit));
    }
    transfer.checksum.add({data, size});
    write_all(transfer.file.get(), {data, size}, "a download");
    return size;
  } catch (const std::exception&) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

int tell_progress(void* context, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/,
                  curl_off_t /*sent*/) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (done > 0 && transfer.next_progress.passed()) {
    transfer.next_progress = Deadline(progress_interval);
    transfer.notify(fmt::format("{}: {}{} MiB", file_in_url(transfer.download.url), done >> 20,
                                total > 0 ? fmt::format(" of {}", total >> 20) : ""));
  }
  return interrupt_signal();
}

// libcurl knows only the place of the distribution that built it, and may have been carried to another.
std::string certificate_bundle() {
  for (const char* const variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (std::string file = environment_variable(variable); !file.empty()) return file;
  }
  for (const char* const file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return "";
}

void set_up_transfer(CURL* curl, Transfer& transfer) {
  const Download& download = transfer.download;
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, download.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https,file");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  const bool rests_on_tls = download.sha256.empty() && download.url.starts_with("https:");
  curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, rests_on_tls ? "https" : "http,https");
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "tracegate");
  curl_easy_setopt(curl, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
  if (download.proxy) curl_easy_setopt(curl, CURLOPT_PROXY, download.proxy->c_str());
  if (const std::string bundle = certificate_bundle(); !bundle.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, bundle.c_str());
  }
  if (const std::string folder = environment_variable("SSL_CERT_DIR"); !folder.empty())
    curl_easy_setopt(curl, CURLOPT_CAPATH, folder.c_str());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, stall_seconds);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer.problem.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_data);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, tell_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
}

// A server that cannot be reached is not tried again, so that a machine that is offline learns it at once.
bool may_pass(CURLcode code, long status) {
  switch (code) {
    case CURLE_HTTP_RETURNED_ERROR:
      return status == 408 || status == 429 || status >= 500;
    case CURLE_OPERATION_TIMEDOUT:
      return status != 0;
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return true;
    default:
      return false;
  }
}

std::string describe_failure(const Transfer& transfer, CURLcode code, long status) {
  std::string cause = transfer.problem[0] == '\0' ? curl_easy_strerror(code) : transfer.problem.data();
  if (code == CURLE_HTTP_RETURNED_ERROR) cause = fmt::format("the server answers {}", status);
  if (status == 401) cause += "; put a login for it in ~/.netrc";
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
    cause += "; SSL_CERT_FILE names the certificates to trust";
  return fmt::format("cannot download {}: {}", without_secrets(transfer.download.url),
                     without_secrets(cause));
}

}  // namespace

Downloader::Downloader(Notify notify)
    : notify_(std::move(notify)), curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) throw Error("cannot start libcurl");
}

std::string Downloader::text(Download download) {
  download.size_limit = std::min(download.size_limit, std::uint64_t{256} << 20);
  const Fd file = memory_file("");
  transfer(download, file);
  checked(lseek(file.get(), 0, SEEK_SET), "cannot read a download");
  return read_all(file.get(), "a download");
}

void Downloader::save(const Download& download, const fs::path& file) {
  create_folder(file.parent_path());
  const Fd saved = Fd::open(file, O_WRONLY | O_CREAT | O_EXCL);
  transfer(download, saved);
  checked(fsync(saved.get()), "cannot write " + file.string());
}

void Downloader::transfer(const Download& download, const Fd& file) {
  for (int attempt = 1;; ++attempt) {
    checked(ftruncate(file.get(), 0), "cannot start a download");
    checked(lseek(file.get(), 0, SEEK_SET), "cannot start a download");
    Transfer transfer{download, file, notify_};
    set_up_transfer(curl_.get(), transfer);
    const CURLcode code = curl_easy_perform(curl_.get());
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    // The handle outlives the transfer, and must keep no pointer into it.
    curl_easy_reset(curl_.get());
    if (interrupt_signal() != 0) throw Interrupted();
    if (transfer.failure) std::rethrow_exception(transfer.failure);

    if (code == CURLE_OK) {
      const std::string found = transfer.checksum.finish();
      if (download.sha256.empty() || found == to_lower(download.sha256)) return;
      throw Error(fmt::format("{} is refused: its SHA-256 is {}, and should be {}",
                              without_secrets(download.url), found, download.sha256));
    }
    const std::string message = describe_failure(transfer, code, status);
    if (status == 404 || status == 410 || code == CURLE_FILE_COULDNT_READ_FILE) throw NotServed(message);
    if (attempt == download_attempts || !may_pass(code, status)) throw Error(message);
    notify_(message + "; trying again");
    wait_readable({}, Deadline(first_retry_pause * (1 << (attempt - 1))));
  }
}

}  // namespace tracegate
