package bench;

/** A result's key and measure, the end of its window, and one more of its columns. */
public class Result {
  public long key;
  public double measure;
  public long end;
  public long other;

  public Result() {}

  Result(long key, double measure, long end, long other) {
    this.key = key;
    this.measure = measure;
    this.end = end;
    this.other = other;
  }
}
