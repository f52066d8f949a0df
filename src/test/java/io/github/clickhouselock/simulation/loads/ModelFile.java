package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.run.Body;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** A file with rows for some partitions, each of which becomes a part of its own. Every row also gives the view one. */
record ModelFile(String id, List<String> partitionOfEachRow) implements Body {
    static final ModelFile BAD = new ModelFile("bad", List.of("a"));

    boolean isBad() {
        return equals(BAD);
    }

    String row(int number) {
        return id + "#" + number;
    }

    List<String> rows() {
        return IntStream.range(0, partitionOfEachRow.size()).mapToObj(this::row).toList();
    }

    Set<String> partitions() {
        return new TreeSet<>(partitionOfEachRow);
    }

    @Override
    public List<String> ids() {
        return List.of(id);
    }

    @Override
    public boolean canBeReadAgain() {
        return true;
    }

    @Override
    public boolean isQuery() {
        return false;
    }

    @Override
    public void read() {}

    @Override
    public String digest() {
        return id;
    }

    @Override
    public long bytes() {
        return 1;
    }

    @Override
    public Optional<Tally> tally() {
        return Optional.of(new Tally(partitionOfEachRow.size(), partitions(), 0));
    }

    @Override
    public void requireUnchanged(boolean mayBeGone) {}
}
