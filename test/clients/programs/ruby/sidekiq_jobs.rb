# frozen_string_literal: true

require "sidekiq"
require "sidekiq/api"

$stdout.sync = true

# Sidekiq reads REDIS_URL by itself.
unless ENV.key?("REDIS_URL")
  sentinels = ENV.fetch("SENTINELS").split(",").map do |address|
    host, port = address.split(":")
    {host: host, port: port.to_i}
  end
  redis = {url: "redis://quolist/0", sentinels: sentinels, role: :master}
  Sidekiq.configure_server { |config| config.redis = redis }
  Sidekiq.configure_client { |config| config.redis = redis }
end

class Plain
  include Sidekiq::Worker

  def perform(number)
    $stdout.write("done #{number}\n")
  end
end

class Flaky
  include Sidekiq::Worker
  sidekiq_retry_in { 1 }

  def perform
    attempt = Sidekiq.redis { |redis| redis.incr("attempts") }
    raise "the first attempt fails" if attempt == 1
  end
end

def expect(got, want)
  raise "got #{got.inspect}, want #{want.inspect}" unless got == want
end

def submit
  $stdin.each_line { |line| Plain.perform_async(line.to_i) }
end

# For a producer whose own node may die. redis-rb resends a pipeline only if it has read
# none of its replies, and Sidekiq's push is a pipeline of two commands.
def submit_until_answered
  $stdin.each_line do |line|
    Plain.perform_async(line.to_i)
  rescue Redis::ConnectionError
    retry
  end
end

def check
  Flaky.perform_async
  sleep 0.05 until Sidekiq.redis { |redis| redis.get("attempts") } == "2"
  # Heartbeats carry the counters.
  sleep 0.05 until Sidekiq::Stats.new.failed == 1
  expect([Sidekiq::RetrySet.new.size, Sidekiq::DeadSet.new.size, Sidekiq::Queue.new.size], [0, 0, 0])
  expect(Sidekiq::ProcessSet.new.map { |process| process["queues"] }, [["default"]])
end

send(ARGV.fetch(0)) if $PROGRAM_NAME == __FILE__
