#pragma once

// Where tracegate's programs cannot count on a machine's libraries, their own lie in a folder beside them:
// over ssh, and in the relocatable archive.

namespace tracegate {

// The programs are linked to look here first.
inline constexpr const char* carried_folder = "carried";

}  // namespace tracegate
