// Times a KenLM probing model on a text, one document a line, and prints JSON.
// KenLM has no next-word query, so its best token is found by scoring every one.
// The total, log10, is printed so that the compiler must keep the queries.
// Usage: scan MODEL TEXT STRIDE read|map
#include <chrono>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

#include "lm/model.hh"

using Clock = std::chrono::steady_clock;
using lm::ngram::State;

static double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

int main(int, char **argv) {
  lm::ngram::Config config;
  config.load_method = std::string(argv[4]) == "read" ? util::READ : util::POPULATE_OR_READ;
  const lm::ngram::ProbingModel model(argv[1], config);
  const auto &vocabulary = model.GetVocabulary();
  const size_t stride = std::stoul(argv[3]);

  std::vector<lm::WordIndex> text;
  std::ifstream file(argv[2]);
  for (std::string line, word; std::getline(file, line);) {
    for (std::istringstream words(line); words >> word;) text.push_back(vocabulary.Index(word));
    text.push_back(vocabulary.EndSentence());
  }

  std::vector<State> sampled;
  double log10 = 0, query_seconds = 0;
  for (bool warming : {true, false}) {
    State states[2] = {model.BeginSentenceState()};
    log10 = 0;
    const auto start = Clock::now();
    for (size_t at = 0; at < text.size(); ++at) {
      State &before = states[at & 1], &after = states[~at & 1];
      if (warming && at % stride == 0) sampled.push_back(before);
      log10 += model.Score(before, text[at], after);
      if (text[at] == vocabulary.EndSentence()) after = model.BeginSentenceState();
    }
    query_seconds = SecondsSince(start) / text.size();
  }

  size_t right = 0;
  const auto start = Clock::now();
  for (size_t at = 0; at < sampled.size(); ++at) {
    State ignored;
    lm::WordIndex best = 0;
    float best_score = -1e9;
    for (lm::WordIndex word = 1; word < vocabulary.Bound(); ++word) {
      if (word == vocabulary.BeginSentence()) continue;
      const float score = model.Score(sampled[at], word, ignored);
      if (score > best_score) best_score = score, best = word;
    }
    right += best == text[at * stride];
  }
  std::cout << "{\"scan\": " << SecondsSince(start) / sampled.size()
            << ", \"query\": " << query_seconds << ", \"log10\": " << log10
            << ", \"top1\": " << double(right) / sampled.size() << "}\n";
}
