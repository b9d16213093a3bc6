#include "algorithms/datasets.hpp"

namespace apps {

void write_dataset(rk::Hdf5Output& output, const std::string& name, const rk::Rdd<std::int32_t>& records) {
  output.write(name, records);
}

void write_dataset(rk::Hdf5Output& output, const std::string& name, const rk::Rdd<double>& records) {
  output.write(name, records);
}

void write_dataset(rk::Hdf5Output& output, const std::string& name, const rk::Rdd<rk::Row>& records) {
  output.write(name, records);
}

void save_dataset(const rk::Rdd<rk::Row>& rows, const std::string& location, rk::CallSite site) {
  rk::save_as_hdf5(rows, location, {}, site);
}

}  // namespace apps
