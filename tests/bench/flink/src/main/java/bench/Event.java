package bench;

/** A row of any job. The source reuses one object for all of them. */
public class Event {
  /** The key; a bid's auction; a person's id or an auction's seller. */
  public long micros;

  public long key;

  public double value;
  public long bidder;
  public long price;

  /** A person's name, by number; -1 in an auction. */
  public long name;
}
