#pragma once

// The instances of `Hdf5Output::write` for RDDs, compiled once and with full optimisation.

#include <rekindle/hdf5.hpp>

namespace apps {

namespace rk = rekindle;

void write_dataset(rk::Hdf5Output& output, const std::string& name, const rk::Rdd<std::int32_t>& records);
void write_dataset(rk::Hdf5Output& output, const std::string& name, const rk::Rdd<double>& records);
void write_dataset(rk::Hdf5Output& output, const std::string& name, const rk::Rdd<rk::Row>& records);

/// Saves `rows` as the only dataset of a new file. `location` has the form "file.h5:/name".
void save_dataset(const rk::Rdd<rk::Row>& rows, const std::string& location, rk::CallSite site);

}  // namespace apps
