#include <rekindle/random.hpp>

#include "directory_test.hpp"
#include "io/edge_list/edge_plan.hpp"

namespace {

using namespace rekindle;
using namespace rekindle::detail;
using testing::ElementsAre;
using Edges = std::vector<Edge>;

class EdgeList : public DirectoryTest {
 protected:
  Edges read_partitions(const std::string& spec, EdgeListOptions options, std::size_t partition_count) const {
    options.partitions = partition_count;
    Edges edges;
    for (const auto& splits : plan_edge_list(list_files(spec), options)) {
      EdgeReader reader(splits);
      for (auto batch = reader.next(); !batch.empty(); batch = reader.next()) {
        edges.insert(edges.end(), batch.begin(), batch.end());
      }
    }
    return edges;
  }

  void expect_edges(const std::string& text, const Edges& expected, const EdgeListOptions& options = {}) const {
    const std::string file = write_file("graph", text);
    for (const std::size_t count : {1, 2, 5, 40}) {
      Edges edges;
      EXPECT_NO_THROW(edges = read_partitions(file, options, count)) << text;
      EXPECT_EQ(edges, expected) << text;
    }
  }

  void expect_error(const std::string& text, const std::string& message, const EdgeListOptions& options = {}) const {
    const std::string file = write_file("graph", text);
    for (const std::size_t count : {1, 5}) {
      EXPECT_THAT([&] { read_partitions(file, options, count); }, ThrowsWithMessage(message)) << text;
    }
  }
};

/// 1,500 edges, which is more than the sample that the format is detected from.
std::string make_long_edge_list() {
  std::string text;
  for (int index = 0; index < 1500; ++index) {
    text += std::to_string(index / 3 + 1) + " " + std::to_string(index % 499 + 1) + "\n";
  }
  return text;
}

TEST_F(EdgeList, ReadsCommonLayoutsWithoutOptions) {
  for (const char* text : {"1 2\n30 4", "# Nodes: 4\r\n1\t2\r\n\r\n30\t4\r\n", "% asym\n  1   2  0.5\n30 4 x\n",
                           "\xef\xbb\xbfMy graph\nfrom,to\n1, 2\n,\n30,4,\n", "\"1\";\"2\"\n030;4\n", "1|2\n30|4\n",
                           "1\t\t2\n30\t4\n", "1 2 {'weight': 9}\n30 4 {}\n", "1 2 7\n#5 6 7\n30 4 1\n",
                           "Roads in 2024\n\nfirst city,second city,km\n1,2,7\n30,4,1\n", ",u,v\n0,1,2\n1,30,4\n",
                           "\t0\t1\n0\t1\t2\n1\t30\t4\n", ",src,dst\nfirst edge,1,2\nb,30,4\n",
                           "\"from\" \"to\"\n\"1\" 1 2\n\"2\" 30 4\n"}) {
    expect_edges(text, {{1, 2}, {30, 4}});
  }
  expect_edges("1 2\n2 3\n3 1\n", {{1, 2}, {2, 3}, {3, 1}});
  expect_edges("0 1\n1 2\n2 0\n", {{0, 1}, {1, 2}, {2, 0}});
  expect_edges("# A graph\n0\t1\n7\t9\n", {{0, 1}, {7, 9}});
  expect_edges("1 2 9\n2 3 1\n3 1 1\n4 1 5\n", {{1, 2}, {2, 3}, {3, 1}, {4, 1}});
  expect_edges("2 1e+05\n1.2e+07 1\n", {{2, 100'000}, {12'000'000, 1}});
}

TEST_F(EdgeList, ReadsIdsOfEveryLength) {
  Random random(1);
  Edges edges = {{0, UINT64_MAX}};
  for (int i = 0; i < 5000; ++i) edges.emplace_back(random() >> i % 64, random() >> i % 61);
  std::string text;
  for (const auto& [source, target] : edges) text += "\n" + std::to_string(source) + " " + std::to_string(target);
  expect_edges(text, edges);
}

TEST_F(EdgeList, RejectsInvalidLinesWithTheirPosition) {
  for (const std::string line :
       {"3", "3 x", "3 4.5", "-3 4", "3,,4", "a b", "3 18446744073709551616", "3\xb9 4", "3 1.23457e+11"}) {
    expect_error("# c\n1 2\n" + line + "\n5 6\n", "graph:3: expected two vertex ids");
  }
  for (const char* text : {"a b\nb c\n", "a b\nb c\n1 2\n", "ND,ND\n1,2\n", "NA NA\n1 2\n", "1.5 2.5\n1 2\n",
                           "%%MatrixMarket matrix\n3 3 1\n1 2\n"}) {
    expect_error(text, "graph:1: expected two vertex ids");
  }
  expect_error("Year,2024\nu,v\n1,2\n", "use --skip-lines 1");
  expect_error("1\t2\t5\n3\t\t7\n", "graph:2:");
}

TEST_F(EdgeList, RejectsFirstLinesThatMayNotBeEdges) {
  const std::string graph = "1 2\n2 3\n3 1\n4 1\n";
  for (const std::string sizes : {"4 4\n", "4 4 4\n", "4\n"}) expect_error(sizes + graph, "use --skip-lines 1");
  expect_error("3 3 3\n1 2 0.5\n1 3 0.5\n2 1 0.5\n", "use --skip-lines 1");
  expect_error("500 1500\n" + make_long_edge_list(), "use --skip-lines 1");
  expect_edges("4 4\n" + graph, {{4, 4}, {1, 2}, {2, 3}, {3, 1}, {4, 1}}, {.header = false});
  for (const char* text : {"0,1\n0,2\n", "0\t1\n1\t2\n", "0 1\n57 23\n", "0;1;2\n5;6;0.5\n"}) {
    expect_error(text, "use --header yes");
  }
  expect_edges("0,1\n5,6\n", {{5, 6}}, {.header = true});
}

TEST_F(EdgeList, RejectsColumnsThatMayBeRowLabels) {
  for (const char* text : {"0,5,6\n1,6,7\n", "2,5,6\n0,6,7\n1,5,7\n", "\"7\" 5 6\n\"3\" 6 7\n", "1 1 2\n2 2 3\n3 3 1\n",
                           "from to\n3 5 6\n1 6 7\n", "id,u,v\n9,5,6\n4,6,7\n"}) {
    expect_error(text, "use --columns 2-3");
  }
  expect_edges("id,u,v\n9,5,6\n4,6,7\n", {{6, 5}, {7, 6}}, {.columns = {"v", "u"}});
  expect_error("1 2 3\n", "must select 2 columns", {.columns = {"1-3"}});
  expect_error(",u,v\na,1,2\n#b,2,3\n", "graph:3: the line \"#b,2,3\" may be a comment");
}

TEST_F(EdgeList, ReadsAdjacencyListsOnlyOnRequest) {
  for (const std::string& text :
       {std::string("1 2 3\n2 3\n3\n"), std::string("1 2 3\n2 3 1\n3 1 2\n"), make_long_edge_list() + "7 8 9\n"}) {
    expect_error(text, "use --adjacency");
  }
  expect_edges("1 2 3\n2 3\n3\n", {{1, 2}, {1, 3}, {2, 3}}, {.adjacency = true});
  expect_edges("1 2 3\n2 3\n", {{1, 2}, {2, 3}}, {.columns = {"1-2"}});
  expect_error("1 2 3\n3\n4\n", "graph:3: vertex 4 has no edges", {.adjacency = true});
  expect_error("0 1 0\n0 0 1\n1 0 0\n", "may be a matrix", {.header = false});
  expect_error("5 5 6 7 8\n6 7 7 8 5\n", "may be a matrix");
}

TEST_F(EdgeList, RejectsAdjacencyListsBelowAHeader) {
  for (const std::string header : {"source,target\n", "# from to\n", "node,first,second\n"}) {
    expect_error(header + "1,2,3\n2,3\n3,1\n", "use --adjacency");
    expect_edges(header + "1,2,3\n2,3\n3,1\n", {{1, 2}, {1, 3}, {2, 3}, {3, 1}}, {.adjacency = true});
  }
  expect_error("# from to\n1 2 3\n2 3 1\n3 1 2\n", "use --adjacency");
  expect_error("# from to\n" + make_long_edge_list() + "7 8 9\n", "use --adjacency");
  expect_edges("source,target,year\n1,2,1999\n2,3,\n", {{1, 2}, {2, 3}});
}

TEST_F(EdgeList, RejectsLabelledAdjacencyMatrices) {
  for (const char* text :
       {",0,1,2\n0,0,1,0\n1,0,0,1\n2,1,0,0\n", "a,b,c\n0,1,0\n0,0,1\n1,0,0\n",
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0,1,0\n\"2\",0,0,1\n\"3\",1,0,0\n", "node,a,b,c\n1,0,7,0\n2,0,0,4\n3,2,0,0\n",
        ",a,b,c\na,3,7,0\nb,0,2,4\nc,2,0,0\n", "0 1 2\n0 1 0\n0 0 1\n1 0 0\n", ",a,b\na,0,1\nb,0,0\n"}) {
    expect_error(text, "may be a matrix");
  }
  expect_error("0,1,2\n0,1,0\n0,0,1\n1,0,0\n", "may be a matrix", {.header = true});
  expect_edges(",u,v,w\n0,1,2,5\n1,2,3,5\n2,3,1,5\n", {{1, 2}, {2, 3}, {3, 1}});
}

TEST_F(EdgeList, ComparesColumnNamesWordByWord) {
  expect_error("edge_id,source_id,target_id\n1,4,1\n2,1,2\n3,2,3\n4,3,1\n", "use --columns 2-3");
  expect_error("EdgeId,u,v\n1,4,1\n2,1,2\n3,2,3\n4,3,1\n", "use --columns 2-3");
  for (const std::string header : {"target_id,source_id", "toNode,fromNode", "DSTID,SRCID", "To user,From user"}) {
    expect_error(header + "\n2,1\n", "use --columns 2,1");
  }
  expect_error("from_time,to_time,source,target\n1,2,3,4\n", "use --columns 3-4");
  expect_edges("user_id,topic_id,fromage\n1,2,7\n", {{1, 2}});
}

TEST_F(EdgeList, RejectsAPermutedIndexThatIsLongerThanTheSample) {
  const auto make_rows = [](int row_count, int key_count) {
    std::string text;
    for (int row = 0; row < row_count; ++row) {
      text += std::to_string((row * 7 + 5) % key_count) + "," + std::to_string(row / 10) + "," +
              std::to_string(row % 300) + "\n";
    }
    return text;
  };
  expect_error(make_rows(3000, 3000), "use --columns 2-3");
  expect_error(make_rows(2000, 3000), "use --columns 2-3");
  const std::string repeating_sources = write_file("weighted", make_rows(3000, 2000));
  EXPECT_EQ(read_partitions(repeating_sources, {}, 1).front(), Edge(5, 0));
}

TEST_F(EdgeList, FollowsDeclaredDirection) {
  expect_edges("% sym unweighted\n1 1\n1 2\n", {{1, 1}, {1, 2}, {2, 1}});
  expect_edges("% sym unweighted\n1 2\n", {{1, 2}}, {.directed = true});
  expect_edges("# Undirected graph: a.txt\n1\t2\n", {{1, 2}, {2, 1}});
  expect_edges("# Undirected graph: a.txt\n1\t2\n2\t1\n", {{1, 2}, {2, 1}});
  expect_error("% bip unweighted\n1 1\n", "graph:1: this declares a bipartite graph");
}

TEST_F(EdgeList, DetectsEachFileSeparately) {
  write_file("parts/a", ",u,v\n0,1,2\n");
  write_file("parts/b", "");
  write_file("parts/c", "u,v\n");
  write_file("parts/d", "u;v\n3;4\n");
  for (const std::size_t count : {1, 3, 30}) {
    EXPECT_THAT(read_partitions(get_path("parts"), {}, count), ElementsAre(Edge{1, 2}, Edge{3, 4}));
  }
}

}  // namespace
